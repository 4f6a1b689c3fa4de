#include "pfx/symbols/code_patterns.hpp"

#include <elf.h>

namespace pfx {
namespace {

bool ends_with_x86_call(Bytes code) {
  const auto from_end = [&](size_t count) {
    return count <= code.size() ? std::to_integer<unsigned>(code[code.size() - count]) : 0;
  };
  if (from_end(5) == 0xe8) return true;
  for (const size_t length : {2, 3, 4, 6, 7}) {
    if (from_end(length) == 0xff && (from_end(length - 1) & 0x38) == 0x10) return true;
  }
  return false;
}

bool is_aarch64_call(uint32_t word) {
  return (word & 0xfc000000) == 0x94000000 || (word & 0xfefff000) == 0xd63f0000;
}

// bl and blx, in Thumb's long and short forms and then in Arm's.
bool is_arm_call(uint32_t word) {
  return (word & 0xc000f800) == 0xc000f000 || (word >> 16 & 0xff87) == 0x4780 ||
         (word & 0x0f000000) == 0x0b000000 || (word & 0xfe000000) == 0xfa000000 ||
         (word & 0x0ffffff0) == 0x012fff30;
}

}  // namespace

bool follows_call(const ElfFile& file, uint64_t address) {
  switch (file.machine()) {
    case EM_X86_64:
    case EM_386:
      return ends_with_x86_call(file.read(address - 7, 7));
    case EM_AARCH64:
      return is_aarch64_call(load<uint32_t>(file.read(address - 4, 4)));
    case EM_ARM:
      return is_arm_call(load<uint32_t>(file.read(address - 4, 4)));
    default:
      return false;
  }
}

bool saves_x86_frame_pointer(const ElfFile& file, uint64_t function) {
  const auto bytes = file.read(function, 8);
  std::string_view prologue = as_text(bytes);
  if (prologue.starts_with("\xf3\x0f\x1e")) prologue = as_text(bytes).substr(bytes.size() / 2);
  // push %rbp; mov %rsp,%rbp, and its 32-bit form, after any endbr instruction
  return prologue.starts_with("\x55\x48\x89\xe5") || prologue.starts_with("\x55\x89\xe5");
}

bool is_between_i386_prologue_and_return(const ElfFile& file, uint64_t function, uint64_t address) {
  // At the longest: a call and an add that find the code's own address, then push and mov.
  constexpr uint64_t prologue_bytes = 14;
  constexpr uint8_t ret = 0xc3;
  return address - function >= prologue_bytes && load<uint8_t>(file.read(address, 1)) != ret;
}

// mov x8, #139 (rt_sigreturn); svc #0
bool is_aarch64_signal_return(const ElfFile& file, uint64_t address) {
  constexpr uint64_t trampoline = 0xd4000001'd2801168;
  const uint64_t instruction = address & ~uint64_t{3};
  return load<uint64_t>(file.read(instruction + 4, 8)) == trampoline ||
         load<uint64_t>(file.read(instruction - 4, 8)) == trampoline;
}

// mov r7, #1 (exit); svc #0
bool exits_arm_thread(const ElfFile& file, uint64_t address) {
  constexpr uint64_t in_thumb = 0xdf00'0701f04f, in_arm = 0xef000000'e3a07001;
  const auto code = load<uint64_t>(file.read(address, 8));
  return code == in_arm || (code & 0xffff'ffffffff) == in_thumb;
}

}  // namespace pfx
