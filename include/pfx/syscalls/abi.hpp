#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "pfx/records/wire.h"

namespace pfx {

enum class Abi : uint8_t { x86_64, i386, x32, aarch64, arm, riscv64 };

inline constexpr std::array all_abis{Abi::x86_64,  Abi::i386, Abi::x32,
                                     Abi::aarch64, Abi::arm,  Abi::riscv64};

std::string_view abi_name(Abi abi);
std::optional<Abi> abi_named(std::string_view name);

constexpr unsigned pointer_size(Abi abi) {
  return abi == Abi::i386 || abi == Abi::x32 || abi == Abi::arm ? 4 : 8;
}

// The ABI of this build.
Abi host_abi();
uint16_t elf_machine(Abi abi);

// The ABI of one call. The ELF machine names the CPU family; within it the gate wins, since a
// program may use any gate. Empty for a family or a gate that has no table.
std::optional<Abi> abi_of_call(uint16_t e_machine, pfx_gate gate);

}  // namespace pfx
