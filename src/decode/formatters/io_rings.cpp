#include "described/io_rings.hpp"

namespace pfx::format {

// [[IO_WQ_BOUND]=1, [IO_WQ_UNBOUND]=2]
void ring_workers(Walker& walker, const Subject& subject) {
  walker.begin(Compound::array);
  for (size_t index = 0; index < subject.bytes.size() / sizeof(uint32_t); ++index) {
    walker.item();
    if (walker.sink().phrase("[")) {
      walker.print(type::ring_worker_kind, index);
      walker.sink().phrase("]=");
    }
    walker.sink().integer(load<uint32_t>(subject.from(index * sizeof(uint32_t)).bytes),
                          Radix::decimal);
  }
  walker.end();
}

}  // namespace pfx::format
