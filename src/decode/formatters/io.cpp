#include "described/io.hpp"

namespace pfx::format {

// "[5 => 9]", of which the first half is known at entry.
void advanced_offset(Walker& walker, const Subject& subject) {
  const size_t size = subject.parameters[0];
  const Bytes before = walker.memory(subject.number, size, Phase::entry).bytes;
  if (before.size() < size) return walker.sink().address(subject.number);
  walker.begin(Compound::pointee);
  walker.item();
  walker.sink().integer(load<uint64_t>(before), Radix::decimal);
  walker.begin_exit();
  if (!walker.failed() && walker.call().result) {
    const Bytes after = walker.memory(subject.number, size, Phase::exit).bytes;
    if (after.size() == size) {
      walker.sink().changed();
      walker.sink().integer(load<uint64_t>(after), Radix::decimal);
    }
  }
  walker.end();
}

}  // namespace pfx::format
