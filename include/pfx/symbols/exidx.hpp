// Unwinding 32-bit Arm code by the tables of its exception-handling ABI (.ARM.exidx).
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "pfx/symbols/elf_file.hpp"
#include "pfx/symbols/registers.hpp"

namespace pfx {

// The instructions that undo one function's prologue.
struct ExidxRule {
  std::vector<uint8_t> instructions;

  Step apply(Registers& registers, const StackCopy& stack) const;
  // Only a signal's trampoline restores both the link register and the program counter.
  bool is_signal_frame() const;
};

class ExidxTable {
 public:
  explicit ExidxTable(const ElfFile& file);

  std::optional<ExidxRule> find(uint64_t address) const;
  // Neighbours that unwind alike share an entry, so this may be an earlier function's start.
  std::optional<uint64_t> entry_start(uint64_t address) const;

 private:
  struct Entry {
    uint32_t function;
    uint32_t word;
    uint32_t word_address;
  };
  const Entry* entry_at(uint64_t address) const;

  const ElfFile& file_;
  std::vector<Entry> entries_;
};

}  // namespace pfx
