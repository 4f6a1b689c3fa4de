#pragma once

#include <optional>
#include <string_view>
#include <vector>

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

  // A function that an instruction is part of, and the line of it that led there.
  struct Level {
    std::string_view function;
    std::string_view file;
    uint32_t line = 0;
    uint8_t kind = 0;    // the runtime's FuncID
    uint64_t start = 0;  // if it was inlined, of the run of instructions that holds the address
  };

  // Empty for any other file.
  explicit GoTable(const ElfFile& file);

  size_t size() const { return count_; }
  Function function(size_t index) const;
  std::optional<GoRule> rule(uint64_t address) const;
  std::optional<Function> function_at(uint64_t address) const;
  // Goes through all of them.
  std::optional<Function> function_named(std::string_view name) const;
  // Innermost first; all but the last were inlined. Empty if the release of Go is unknown.
  std::vector<Level> levels(uint64_t address) const;

 private:
  // A run of instructions for which one of a function's tables has one value.
  struct Run {
    int32_t value = 0;
    uint64_t start = 0;  // from that of the function
  };

  uint32_t word_at(uint64_t offset) const;
  uint64_t address_of(size_t index) const;
  uint64_t description_of(size_t index) const;
  std::optional<size_t> index_at(uint64_t address) const;
  std::string_view text_at(uint64_t offset) const;
  std::optional<Run> run_at(uint32_t steps, uint64_t distance) const;
  Level position_at(uint64_t description, uint64_t distance) const;
  uint64_t function_data() const;

  const ElfFile& file_;
  Bytes table_;
  uint64_t table_address_ = 0;
  size_t count_ = 0;
  uint64_t text_ = 0;
  // Offsets in the table.
  uint64_t names_ = 0;
  uint64_t steps_ = 0;
  uint64_t functions_ = 0;
  mutable std::optional<uint64_t> function_data_;
};

}  // namespace pfx
