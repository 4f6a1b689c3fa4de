#include "described/poll.hpp"

namespace pfx::format {

void ready_descriptors(Walker& walker, const Subject& subject) {
  const size_t size = walker.size_of(type::ready_pollfd);
  uint64_t shown = 0;
  walker.begin(Group::array);
  for (Value rest = subject; rest.bytes.size() >= size; rest = rest.from(size)) {
    if (!walker.get(field::ready_pollfd_revents, rest)) continue;
    if (shown++ == walker.element_limit()) {
      walker.sink().omitted();
      break;
    }
    walker.item();
    walker.print(type::ready_pollfd, rest);
  }
  walker.end();
}

}  // namespace pfx::format
