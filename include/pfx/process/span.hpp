#pragma once

#include <optional>

#include "pfx/events/events.hpp"
#include "pfx/records/spans.h"

namespace pfx {

// A SPAN record (records/spans.h), as it reaches a sink's on_other_record.
struct Span {
  // Nothing for any other record, or one of a thread that is not known.
  static std::optional<Span> of(const pfx_header& header, Bytes record,
                                const TraceContext& context);

  bool is(pfx_span_flags flag) const { return time.flags & flag; }
  // Where the time that it accounts for begins.
  uint64_t from_ns() const;

  // Its thread, times and stack. Of a thread's own code it has no number.
  Call call;
  // Each part of a share is within the whole, whatever the record claims.
  pfx_span time{};
};

// With each part of a share within its whole.
pfx_span consistent(pfx_span time);
uint64_t length_of(const pfx_span& time);
__u64 running_ns(const pfx_share& share);
// Takes up to `ns` out of a share, evenly from its parts.
pfx_share take_from(pfx_share& from, uint64_t ns);
// Takes what a sampled call or fault stands for out of its pool.
pfx_share take_for_sample(pfx_share& pool, const pfx_span& time);
void drop_earliest(pfx_span& time, uint64_t ns);

}  // namespace pfx
