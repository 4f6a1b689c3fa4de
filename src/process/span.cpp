#include "pfx/process/span.hpp"

#include <algorithm>
#include <utility>

#include "pfx/process/wire_call.hpp"

namespace pfx {
namespace {

// Far beyond any machine's uptime, and small enough to be summed.
constexpr __u64 longest_share_ns = __u64{1} << 60;

void make_consistent(pfx_share& share) {
  share.ns = std::min(share.ns, longest_share_ns);
  share.runq_ns = std::min(share.runq_ns, share.ns);
  share.limited_ns = std::min(share.limited_ns, share.runq_ns);
  share.asleep_ns = std::min(share.asleep_ns, share.ns - share.runq_ns);
}

// `value` times `part` over `whole`, where `part` is within `whole`.
__u64 scaled(__u64 value, __u64 part, __u64 whole) {
  return static_cast<__u64>(whole == 0 ? 0 : static_cast<__uint128_t>(value) * part / whole);
}

// Each amount is within what the share has of it. The count does not go with the waits for a
// CPU, whose rows show none.
pfx_share take_parts(pfx_share& from, __u64 running_ns, __u64 asleep_ns, __u64 runq_ns) {
  const __u64 ns = running_ns + asleep_ns + runq_ns;
  const pfx_share taken{ns, asleep_ns, runq_ns, scaled(from.limited_ns, runq_ns, from.runq_ns),
                        scaled(from.count, ns - runq_ns, from.ns - from.runq_ns)};
  from = {from.ns - ns, from.asleep_ns - asleep_ns, from.runq_ns - runq_ns,
          from.limited_ns - taken.limited_ns, from.count - taken.count};
  return taken;
}

}  // namespace

std::optional<Span> Span::of(const pfx_header& header, Bytes record, const TraceContext& context) {
  if (header.type != PFX_RECORD_SPAN || header.gate >= PFX_GATES) return std::nullopt;
  const Thread* const thread = context.find_thread(header.tid);
  const Captured items(bytes_after(record, sizeof(pfx_call)));
  const std::optional<Bytes> item = items.find(PFX_ITEM_SPAN, Phase::entry);
  if (!thread || !item) return std::nullopt;
  Span span{call_of(load<pfx_call>(record), *thread, thread->process->abi_by_gate[header.gate]),
            consistent(load<pfx_span>(*item))};
  if (span.time.activity >= PFX_ACTIVITIES) return std::nullopt;
  span.call.captured = items;
  if (span.is(PFX_SPAN_OPEN) || span.is(PFX_SPAN_LAST)) span.call.state = CallState::blocked;
  return span;
}

uint64_t Span::from_ns() const { return call.exit_ns - std::min(length_of(time), call.exit_ns); }

pfx_span consistent(pfx_span time) {
  make_consistent(time.own);
  make_consistent(time.sample);
  for (pfx_share& share : time.pooled) make_consistent(share);
  time.stopped_ns = std::min(time.stopped_ns, longest_share_ns);
  return time;
}

uint64_t length_of(const pfx_span& time) {
  uint64_t ns = time.own.ns + time.stopped_ns;
  for (const pfx_share& share : time.pooled) ns += share.ns;
  return ns;
}

__u64 running_ns(const pfx_share& share) { return share.ns - share.asleep_ns - share.runq_ns; }

pfx_share take_from(pfx_share& from, uint64_t ns) {
  if (ns >= from.ns) return std::exchange(from, {});
  const __u64 runq_ns = scaled(from.runq_ns, ns, from.ns);
  const __u64 asleep_ns = scaled(from.asleep_ns, ns - runq_ns, from.ns - from.runq_ns);
  return take_parts(from, ns - runq_ns - asleep_ns, asleep_ns, runq_ns);
}

// A sampled call stands for time like its own: one that never slept takes none of the pool's sleep.
// By chance a part then piles up, so what exceeds a few samples' worth goes too.
pfx_share take_for_sample(pfx_share& pool, const pfx_span& time) {
  const auto amount = [&](__u64 pooled_ns, __u64 own_ns) {
    const __u64 weight_ns = std::min(time.weight_ns, pool.ns);
    const __u64 piled_ns = pooled_ns - std::min(pooled_ns, 2 * weight_ns);
    return std::min(pooled_ns, scaled(weight_ns + piled_ns, own_ns, time.sample.ns));
  };
  return take_parts(pool, amount(running_ns(pool), running_ns(time.sample)),
                    amount(pool.asleep_ns, time.sample.asleep_ns),
                    amount(pool.runq_ns, time.sample.runq_ns));
}

// The span's own share is the latest.
void drop_earliest(pfx_span& time, uint64_t ns) {
  const uint64_t stopped_ns = std::min<uint64_t>(ns, time.stopped_ns);
  time.stopped_ns -= stopped_ns;
  ns -= stopped_ns;
  for (pfx_share& share : time.pooled) ns -= take_from(share, ns).ns;
  take_from(time.own, ns);
}

}  // namespace pfx
