#pragma once

#include <optional>
#include <string_view>

#include "pfx/symbols/elf_file.hpp"
#include "pfx/symbols/registers.hpp"

namespace pfx {

// How to leave a Go function from one of its instructions.
struct GoRule {
  uint32_t frame_bytes = 0;
  bool is_outermost = false;
  bool switches_stacks = false;  // by the time it makes a call, as runtime.systemstack does

  Step apply(Registers& registers, const StackCopy& stack, bool is_in_syscall) const;
};

// The table of functions that the Go runtime needs itself, and so is still in a stripped program.
// It reads the layout of Go 1.18 and later. The file must outlive it.
class GoTable {
 public:
  struct Function {
    uint64_t address = 0;
    uint64_t size = 0;
    std::string_view name;
  };

  // Empty for any other file.
  explicit GoTable(const ElfFile& file);

  size_t size() const { return count_; }
  Function function(size_t index) const;
  std::optional<GoRule> rule(uint64_t address) const;

 private:
  uint32_t word_at(uint64_t offset) const;
  uint64_t address_of(size_t index) const;
  uint64_t description_of(size_t index) const;
  std::optional<size_t> index_at(uint64_t address) const;
  std::optional<int32_t> value_at(uint64_t steps, uint64_t distance) const;

  Bytes table_;
  size_t count_ = 0;
  uint64_t text_ = 0;
  // Offsets in the table.
  uint64_t names_ = 0;
  uint64_t steps_ = 0;
  uint64_t functions_ = 0;
};

}  // namespace pfx
