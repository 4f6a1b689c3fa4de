#include "pfx/runtimes/go/code_references.hpp"

#include <elf.h>

namespace pfx {
namespace {

constexpr size_t max_searched_code_bytes = 8 << 10;

// A 64-bit `mov` or `lea` from an address that is relative to the next instruction.
std::optional<uint64_t> x86_reference(Bytes code, uint64_t address) {
  constexpr size_t displacement_at = 3, length = 7;
  if (code.size() < length) return std::nullopt;
  const auto [prefix, opcode, operands] = load<std::array<uint8_t, 3>>(code);
  if ((prefix & 0xfb) != 0x48 || (opcode != 0x8b && opcode != 0x8d) || (operands & 0xc7) != 0x05) {
    return std::nullopt;
  }
  return address + length + load<int32_t>(code.subspan(displacement_at));
}

// An `adrp`, or the `adr` that a linker has made of it, and any `add` or `ldr` that completes it.
std::optional<uint64_t> arm64_reference(Bytes code, uint64_t address) {
  const auto [first, second] = load<std::array<uint32_t, 2>>(code);
  if (address % sizeof first != 0 || (first & 0x1f000000) != 0x10000000) return std::nullopt;
  const int64_t distance = static_cast<int32_t>(first << 8) >> 13 << 2 | (first >> 29 & 3);
  const bool counts_pages = first >> 31;
  const uint64_t base =
      counts_pages ? (address & ~uint64_t{0xfff}) + distance * 0x1000 : address + distance;
  const bool uses_base = (second >> 5 & 0x1f) == (first & 0x1f);
  const uint64_t immediate = second >> 10 & 0xfff;
  if (uses_base && (second & 0xffc00000) == 0x91000000) return base + immediate;
  if (uses_base && (second & 0xffc00000) == 0xf9400000) return base + immediate * sizeof(uint64_t);
  return counts_pages ? std::nullopt : std::optional(base);
}

}  // namespace

std::vector<uint64_t> data_used_by(Module& module, std::string_view function) {
  const std::optional<GoTable::Function> found = module.go_table().function_named(function);
  if (!found) return {};
  const ElfFile& file = module.file();
  const auto reference = file.machine() == EM_AARCH64 ? arm64_reference : x86_reference;
  const std::vector<std::byte> code =
      file.read(found->address, std::min<uint64_t>(found->size, max_searched_code_bytes));
  std::vector<uint64_t> addresses;
  for (size_t at = 0; at < code.size(); ++at) {
    const std::optional<uint64_t> address = reference(bytes_after(code, at), found->address + at);
    if (address && file.loaded_segment_at(*address)) addresses.push_back(*address);
  }
  return addresses;
}

}  // namespace pfx
