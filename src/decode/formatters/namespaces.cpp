#include "described/namespaces.hpp"

namespace pfx::format {

// Only the caller's own descriptors are captured, so another process's stay plain numbers.
void descriptor_of(Walker& walker, const Subject& subject) {
  const Thread* const thread = walker.call().thread;
  const auto owner = static_cast<uint32_t>(subject.parameters[0]);
  if (thread && (owner == thread->inner_tid || owner == thread->inner_pid)) {
    return walker.print(type::own_descriptor, subject);
  }
  walker.sink().integer(static_cast<uint64_t>(subject.signed_number()), Radix::signed_decimal);
}

}  // namespace pfx::format
