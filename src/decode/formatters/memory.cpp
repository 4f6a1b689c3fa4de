#include "described/memory.hpp"

#include "described/memory_policy.hpp"
#include "pfx/decode/short_text.hpp"

namespace pfx::format {

void old_mmap(Walker& walker, const Subject& subject) {
  const size_t size = walker.size_of(type::mmap_arguments);
  const Value arguments = walker.memory(subject.number, size, Phase::entry);
  if (arguments.bytes.size() == size) return walker.print_members(type::mmap_arguments, arguments);
  walker.item("addr", Label::hidden);
  walker.sink().address(subject.number);
}

void resident_bit(Walker& walker, const Subject& subject) {
  walker.sink().integer(subject.number & 1, Radix::decimal);
}

// As printf's "%#016lx", whose width takes in the "0x".
void node_word(Walker& walker, const Subject& subject) {
  const size_t width = 2 * size_t{subject.width};
  ShortText text;
  subject.number ? text.add("0x").add_number(subject.number, 16, width - 2)
                 : text.add_number(0, 16, width);
  if (!walker.sink().phrase(text.view())) walker.sink().integer(subject.number, Radix::hex);
}

}  // namespace pfx::format
