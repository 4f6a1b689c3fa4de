// Instructions that the unwinder knows by their bytes, for where there are no tables.
#pragma once

#include "pfx/symbols/elf_file.hpp"

namespace pfx {

// Whether the instruction that ends at this address is a call.
bool follows_call(const ElfFile& file, uint64_t address);
bool saves_x86_frame_pointer(const ElfFile& file, uint64_t function);
bool is_between_i386_prologue_and_return(const ElfFile& file, uint64_t function, uint64_t address);
// The address is in the trampoline's second instruction, or just before its first.
bool is_aarch64_signal_return(const ElfFile& file, uint64_t address);
// As the part of clone does that a thread begins in, and that has no symbol.
bool exits_arm_thread(const ElfFile& file, uint64_t address);

}  // namespace pfx
