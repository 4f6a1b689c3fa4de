#include "pfx/process/span.hpp"

#include <algorithm>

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

}  // namespace

std::optional<Span> Span::of(const pfx_header& header, Bytes record, const TraceContext& context) {
  if (header.type != PFX_RECORD_SPAN || header.gate >= PFX_GATES) return std::nullopt;
  const Thread* const thread = context.find_thread(header.tid);
  const Captured items(bytes_after(record, sizeof(pfx_call)));
  const std::optional<Bytes> item = items.find(PFX_ITEM_SPAN, Phase::entry);
  if (!thread || !item) return std::nullopt;
  Span span{call_of(load<pfx_call>(record), *thread, thread->process->abi_by_gate[header.gate]),
            load<pfx_span>(*item)};
  if (span.time.activity >= PFX_ACTIVITIES) return std::nullopt;
  span.call.captured = items;
  if (span.is(PFX_SPAN_OPEN) || span.is(PFX_SPAN_LAST)) span.call.state = CallState::blocked;
  make_consistent(span.time.own);
  make_consistent(span.time.sample);
  for (pfx_share& share : span.time.pooled) make_consistent(share);
  span.time.stopped_ns = std::min(span.time.stopped_ns, longest_share_ns);
  return span;
}

uint64_t Span::from_ns() const {
  uint64_t ns = time.own.ns + time.stopped_ns;
  for (const pfx_share& share : time.pooled) ns += share.ns;
  return call.exit_ns - std::min(ns, call.exit_ns);
}

}  // namespace pfx
