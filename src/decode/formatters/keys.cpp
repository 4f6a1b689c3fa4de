#include "described/keys.hpp"

namespace pfx::format {

void key_capabilities(Walker& walker, const Subject& subject) {
  walker.begin(Compound::array);
  for (size_t index = 0; index < subject.parameters[0]; ++index) {
    if (index == subject.bytes.size() || index == walker.element_limit()) {
      walker.omit_from(subject.address + index, 1, subject.phase);
      break;
    }
    const auto bits = static_cast<uint64_t>(subject.bytes[index]);
    walker.item();
    if (index > 1) {
      walker.sink().integer(bits, Radix::hex);
    } else {
      walker.print(index == 0 ? type::first_capabilities : type::second_capabilities, bits);
    }
  }
  walker.end();
}

}  // namespace pfx::format
