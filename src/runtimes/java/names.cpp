#include "pfx/runtimes/java/names.hpp"

#include <algorithm>

namespace pfx {
namespace {

constexpr uint16_t max_symbol_bytes = 2048;

// The JVM encodes each half of a surrogate pair by itself, in three bytes.
void join_surrogates(std::string& text) {
  for (size_t at = 0; (at = text.find('\xed', at)) != std::string::npos && at + 6 <= text.size();
       ++at) {
    const auto byte = [&](size_t index) {
      return uint32_t{static_cast<uint8_t>(text[at + index])};
    };
    if (byte(1) >> 4 != 0xa || byte(3) != 0xed || byte(4) >> 4 != 0xb) continue;
    const uint32_t point = 0x10000 + ((byte(1) & 0xf) << 16 | (byte(2) & 0x3f) << 10 |
                                      (byte(4) & 0xf) << 6 | (byte(5) & 0x3f));
    const auto tail = [point](int shift) {
      return static_cast<char>(0x80 | (point >> shift & 0x3f));
    };
    text.replace(at, 6, {static_cast<char>(0xf0 | point >> 18), tail(12), tail(6), tail(0)});
  }
}

}  // namespace

JavaNames::JavaNames(ProcessMemory& memory, const VmStructs& structs)
    : memory_(memory),
      length_(structs.field("Symbol::_length")),
      body_(structs.field("Symbol::_body")),
      klass_name_(structs.field("Klass::_name")) {}

std::optional<std::string> JavaNames::symbol(uint64_t address) const {
  if (!length_ || !body_) return std::nullopt;
  const uint16_t length = memory_.value<uint16_t>(address + *length_).value_or(0);
  if (length == 0 || length > max_symbol_bytes) return std::nullopt;
  std::optional<std::string> text = memory_.bytes(address + *body_, length);
  if (!text || text->find('\0') != std::string::npos) return std::nullopt;
  join_surrogates(*text);
  return text;
}

std::optional<std::string> JavaNames::class_name(uint64_t klass) const {
  auto name = klass_name_ ? symbol(memory_.pointer(klass + *klass_name_)) : std::nullopt;
  if (name) std::ranges::replace(*name, '/', '.');
  return name;
}

}  // namespace pfx
