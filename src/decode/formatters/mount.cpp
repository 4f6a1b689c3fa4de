// statmount's strings. Each field is an offset into the room that follows the struct.
#include "described/mount.hpp"

namespace pfx::format {
namespace {

// The room from a field's offset on; empty if the field names no string.
Value text_at(const Walker& walker, const Subject& subject) {
  const auto [strings, room, unused] = subject.parameters;
  if (subject.number >= room || walker.is_unreadable(strings, room, Phase::exit)) return {};
  return walker.memory(strings + subject.number, room - subject.number, Phase::exit);
}

// Returns the bytes that the string takes, with its NUL.
size_t print_text(Walker& walker, Bytes rest) {
  const size_t length = until_nul(rest).size();
  const bool is_cut = length == rest.size();
  walker.sink().string(rest.first(length - is_cut), is_cut, StringStyle::data);
  return length + 1;
}

}  // namespace

void mount_text(Walker& walker, const Subject& subject) {
  const Value text = text_at(walker, subject);
  if (text.bytes.empty()) return walker.sink().integer(subject.number, Radix::hex);
  print_text(walker, text.bytes);
}

// A stated number of strings, each after the NUL of the one before.
void mount_texts(Walker& walker, const Subject& subject) {
  Value rest = text_at(walker, subject);
  if (rest.bytes.empty()) return walker.sink().integer(subject.number, Radix::hex);
  walker.begin(Compound::array);
  for (uint64_t index = 0; index < subject.parameters[2] && !rest.bytes.empty(); ++index) {
    if (index == walker.element_limit()) {
      walker.sink().omitted();
      break;
    }
    walker.item();
    rest = rest.from(print_text(walker, rest.bytes));
  }
  walker.end();
}

}  // namespace pfx::format
