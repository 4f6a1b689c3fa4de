#include "pfx/runtimes/java/vm_fields.hpp"

#include <algorithm>

namespace pfx {

VmField VmFields::optional(Names names) const {
  for (const std::string_view name : names) {
    if (const auto offset = structs_.field(name)) {
      return {&memory_, *offset, std::min<uint64_t>(structs_.field_size(name).value_or(8), 8)};
    }
  }
  return {};
}

VmField VmFields::required(Names names) {
  const VmField found = optional(names);
  require(found.memory != nullptr);
  return found;
}

uint64_t VmFields::size_of(std::string_view type) {
  const uint64_t size = structs_.size_of(type).value_or(0);
  require(size != 0);
  return size;
}

uint64_t VmFields::constant(Names names) {
  for (const std::string_view name : names) {
    if (const auto value = structs_.constant(name)) return *value;
  }
  require(false);
  return 0;
}

// Pack200's UNSIGNED5: up to five digits to the base 64, of which all but the last are 192 or more.
uint32_t PackedNumbers::next() {
  uint32_t sum = 0;
  for (int shift = 0; shift <= 24; shift += 6) {
    const uint32_t digit = next_byte();
    sum += (digit - (avoids_zero_ ? 1 : 0)) << shift;
    if (digit < 192) break;
  }
  return sum;
}

}  // namespace pfx
