#include "described/bpf.hpp"

#include "pfx/decode/short_text.hpp"

namespace pfx::format {

void bpf_surplus(Walker& walker, const Subject& subject) {
  const uint64_t known = subject.parameters[0];
  const uint64_t size = std::min<uint64_t>(static_cast<uint32_t>(subject.parameters[1]), 4096);
  const Bytes surplus = walker.memory(subject.number, size, Phase::entry).from(known).bytes;
  if (all_zero(surplus)) return;
  if (!walker.verbose()) return walker.sink().omitted();
  walker.item("extra_data");
  walker.sink().string(surplus, false, StringStyle::hex);
  walker.sink().comment(
      ShortText().add("bytes ").add_number(known).add("..").add_number(size - 1).view());
}

void bpf_numa_node(Walker& walker, const Subject& subject) {
  walker.sink().integer(subject.number, Radix::decimal);
  if (subject.number == UINT32_MAX) walker.sink().comment("NUMA_NO_NODE");
}

}  // namespace pfx::format
