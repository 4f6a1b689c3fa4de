#include "described/process.hpp"

#include "pfx/decode/short_text.hpp"

namespace pfx::format {

void environment(Walker& walker, const Subject& subject) {
  walker.sink().address(subject.number);
  const size_t size = pointer_size(walker.abi());
  const Value pointers = walker.memory(subject.number, SIZE_MAX, Phase::entry);
  if (!subject.number || pointers.bytes.size() < size) return;
  size_t count = 0;
  while ((count + 1) * size <= pointers.bytes.size() &&
         load<uint64_t>(pointers.from(count * size, size).bytes)) {
    ++count;
  }
  ShortText text;
  text.add_number(count).add(count == 1 ? " var" : " vars");
  if (pointers.bytes.size() < (count + 1) * size) text.add(", unterminated");
  walker.sink().comment(text.view());
}

}  // namespace pfx::format
