#include "pfx/symbols/registers.hpp"

#include <elf.h>

namespace pfx {
namespace {

// The machine, word size and register count; then sp, the frame pointer and the return address.
constexpr Cpu x86_64_cpu{EM_X86_64, 8, 17, 7, 6, 16};
constexpr Cpu i386_cpu{EM_386, 4, 9, 4, 5, 8};
constexpr Cpu aarch64_cpu{EM_AARCH64, 8, 32, 31, 29, 30};
constexpr Cpu arm_cpu{EM_ARM, 4, 16, 13, 11, 14};

namespace x86 {
enum Slot : uint8_t { r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di };
constexpr uint8_t ip = 16, cs = 17, sp = 19, slots = 21;
constexpr uint16_t code_segment_32 = 0x23;
constexpr std::array<uint8_t, 17> order_64{ax, dx,  cx,  bx,  si,  di,  bp,  sp, r8,
                                           r9, r10, r11, r12, r13, r14, r15, ip};
constexpr std::array<uint8_t, 9> order_32{ax, cx, dx, bx, sp, bp, si, di, ip};
}  // namespace x86

namespace arm64 {
constexpr uint8_t pc = 32, pstate = 33, slots = 34;
constexpr uint64_t mode_32 = 0x10, thumb = 0x20;
}  // namespace arm64

uint64_t slot(Bytes pt_regs, size_t index) { return load<uint64_t>(pt_regs.subspan(index * 8)); }

Registers from_x86(Bytes pt_regs) {
  const bool is_32_bit = static_cast<uint16_t>(slot(pt_regs, x86::cs)) == x86::code_segment_32;
  const Cpu& cpu = is_32_bit ? i386_cpu : x86_64_cpu;
  Registers registers{&cpu, cpu.truncate(slot(pt_regs, x86::ip))};
  for (size_t number = 0; number < cpu.register_count; ++number) {
    registers.value[number] =
        cpu.truncate(slot(pt_regs, is_32_bit ? x86::order_32[number] : x86::order_64[number]));
  }
  return registers;
}

Registers from_arm64(Bytes pt_regs) {
  const uint64_t state = slot(pt_regs, arm64::pstate);
  const Cpu& cpu = state & arm64::mode_32 ? arm_cpu : aarch64_cpu;
  Registers registers{&cpu, cpu.truncate(slot(pt_regs, arm64::pc))};
  for (size_t number = 0; number < cpu.register_count; ++number) {
    registers.value[number] = cpu.truncate(slot(pt_regs, number));
  }
  if (cpu.machine == EM_ARM) {
    if (state & arm64::thumb) registers.pc |= 1;
    registers.value[15] = registers.pc;
  }
  return registers;
}

}  // namespace

const Cpu* cpu_of_machine(uint16_t machine) {
  for (const Cpu* cpu : {&x86_64_cpu, &i386_cpu, &aarch64_cpu, &arm_cpu}) {
    if (cpu->machine == machine) return cpu;
  }
  return nullptr;
}

std::optional<Registers> registers_from(Bytes pt_regs) {
  if (pt_regs.size() == size_t{x86::slots} * 8) return from_x86(pt_regs);
  if (pt_regs.size() == size_t{arm64::slots} * 8) return from_arm64(pt_regs);
  return std::nullopt;
}

}  // namespace pfx
