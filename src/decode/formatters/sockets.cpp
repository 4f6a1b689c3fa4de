#include "described/sockets.hpp"

namespace pfx::format {

// Without an address to fill, the kernel ignores its length.
void returned_length(Walker& walker, const Subject& subject) {
  if (subject.parameters[0] == 0) return walker.sink().address(subject.number);
  walker.print(type::address_room, subject.number);
}

}  // namespace pfx::format
