#include "pfx/process/span_records.hpp"

#include <algorithm>
#include <cstring>

#include "pfx/process/span.hpp"
#include "pfx/records/stream.hpp"

namespace pfx {
namespace {

// Empty if the record has none.
Bytes span_item(Bytes record) {
  const Captured items(bytes_after(record, sizeof(pfx_call)));
  const Bytes item = items.find(PFX_ITEM_SPAN, Phase::entry).value_or(Bytes{});
  return item.size() >= sizeof(pfx_span) ? item : Bytes{};
}

template <typename Change>
void change_span(std::span<std::byte> record, const Change& change) {
  const Bytes item = span_item(record);
  if (item.empty()) return;
  auto call = load<pfx_call>(record);
  pfx_span time = consistent(load<pfx_span>(item));
  change(call, time);
  std::memcpy(record.data(), &call, sizeof call);
  std::memcpy(&record[item.data() - record.data()], &time, sizeof time);
}

void drop_latest(pfx_span& time, uint64_t ns) {
  const uint64_t of_own_ns = take_from(time.own, ns).ns;
  const uint64_t of_stretch_ns = time.activity == PFX_IN_CALL ? ns - of_own_ns : ns;
  time.stretch_ns -= std::min<uint64_t>(time.stretch_ns, of_stretch_ns);
  ns -= of_own_ns;
  for (pfx_share& share : time.pooled) ns -= take_from(share, ns).ns;
  time.stopped_ns -= std::min<uint64_t>(time.stopped_ns, ns);
  time.flags &= ~PFX_SPAN_SAMPLED;  // the sample was taken in the time that is dropped
}

}  // namespace

bool is_lasting_span(Bytes record) {
  const uint32_t flags = load<pfx_span>(span_item(record)).flags;
  return (flags & (PFX_SPAN_OPEN | PFX_SPAN_LAST)) == PFX_SPAN_OPEN;
}

void begin_span_at(std::span<std::byte> record, uint64_t since_ns) {
  change_span(record, [since_ns](const pfx_call& call, pfx_span& time) {
    const uint64_t kept_ns =
        call.header.time_ns - std::min<uint64_t>(call.header.time_ns, since_ns);
    drop_earliest(time, length_of(time) - std::min(length_of(time), kept_ns));
  });
}

bool end_span_at(std::span<std::byte> record, uint64_t until_ns) {
  bool has_begun = false;
  change_span(record, [&](pfx_call& call, pfx_span& time) {
    const uint64_t end_ns = std::exchange(call.header.time_ns, until_ns);
    has_begun = end_ns <= until_ns || end_ns - until_ns < length_of(time);
    call.entry_ns = std::min<uint64_t>(call.entry_ns, until_ns);
    if (end_ns > until_ns) return drop_latest(time, end_ns - until_ns);
    time.own.ns += until_ns - end_ns;
    time.own.asleep_ns += until_ns - end_ns;
  });
  return has_begun;
}

void make_span_last(std::span<std::byte> record) {
  change_span(record, [](const pfx_call&, pfx_span& time) { time.flags |= PFX_SPAN_LAST; });
}

std::vector<std::byte> without_subject(Bytes record) {
  ItemBuffer kept;
  Captured(bytes_after(record, sizeof(pfx_call))).for_each([&](const pfx_item& item, Bytes bytes) {
    if (item.kind == PFX_ITEM_SPAN || item.kind == PFX_ITEM_FRAMES) kept.append(item, bytes);
    return true;
  });
  auto call = load<pfx_call>(record);
  std::ranges::fill(call.args, 0);
  call.result = 0;
  std::vector<std::byte> bare;
  append_record(bare, PFX_RECORD_SPAN, call, kept.view().items());
  return bare;
}

}  // namespace pfx
