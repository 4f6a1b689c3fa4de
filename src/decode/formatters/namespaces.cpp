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

// Another process's descriptor, which is labelled by way of the copy that the call returned.
void copied_descriptor(Walker& walker, const Subject& subject) {
  if (walker.failed()) return walker.sink().integer(subject.signed_number(), Radix::signed_decimal);
  walker.sink().descriptor({.number = static_cast<int>(subject.number),
                            .phase = Phase::exit,
                            .captured = &walker.call().captured,
                            .own_copy = static_cast<int>(subject.parameters[0])});
}

}  // namespace pfx::format
