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

}  // namespace pfx
