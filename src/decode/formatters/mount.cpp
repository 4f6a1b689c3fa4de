#include "described/mount.hpp"

namespace pfx::format {

// A stated number of strings, each after the NUL of the one before.
void string_list(Walker& walker, const Subject& subject) {
  walker.begin(Compound::array);
  Value rest = subject;
  for (uint64_t index = 0; index < subject.parameters[0]; ++index) {
    if (index == walker.element_limit() || rest.bytes.empty()) {
      walker.sink().omitted();
      break;
    }
    const Bytes text = rest.bytes.first(until_nul(rest.bytes).size());
    walker.item();
    walker.sink().string(text, text.size() == rest.bytes.size(), StringStyle::data);
    rest = rest.from(text.size() + 1);
  }
  walker.end();
}

}  // namespace pfx::format
