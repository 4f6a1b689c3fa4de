#include "pfx/syscalls/abi.hpp"

#include <elf.h>

namespace pfx {
namespace {

struct AbiFacts {
  std::string_view name;
  uint16_t machine;
  Abi family;
  pfx_gate gate;
};

constexpr std::array<AbiFacts, all_abis.size()> abi_facts{{
    {"x86_64", EM_X86_64, Abi::x86_64, PFX_GATE_NATIVE},
    {"i386", EM_386, Abi::x86_64, PFX_GATE_COMPAT},
    {"x32", EM_X86_64, Abi::x86_64, PFX_GATE_X32},
    {"aarch64", EM_AARCH64, Abi::aarch64, PFX_GATE_NATIVE},
    {"arm", EM_ARM, Abi::aarch64, PFX_GATE_COMPAT},
    {"riscv64", EM_RISCV, Abi::riscv64, PFX_GATE_NATIVE},
}};

const AbiFacts& facts_of(Abi abi) { return abi_facts[static_cast<size_t>(abi)]; }

}  // namespace

std::string_view abi_name(Abi abi) { return facts_of(abi).name; }

uint16_t elf_machine(Abi abi) { return facts_of(abi).machine; }

std::optional<Abi> abi_named(std::string_view name) {
  for (const Abi abi : all_abis) {
    if (abi_name(abi) == name) return abi;
  }
  return std::nullopt;
}

Abi host_abi() {
#if defined(__x86_64__)
  return Abi::x86_64;
#elif defined(__aarch64__)
  return Abi::aarch64;
#else
#error "pfx-trace runs on x86_64 and arm64 hosts only"
#endif
}

std::optional<Abi> abi_of_call(uint16_t e_machine, pfx_gate gate) {
  for (const AbiFacts& program : abi_facts) {
    if (program.machine != e_machine) continue;
    for (const Abi abi : all_abis) {
      if (facts_of(abi).family == program.family && facts_of(abi).gate == gate) return abi;
    }
  }
  return std::nullopt;
}

}  // namespace pfx
