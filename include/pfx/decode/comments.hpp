// Comments that several formatters put after a value.
#pragma once

#include "pfx/decode/walker.hpp"

namespace pfx {

// "2026-01-02T03:04:05.000000006+0000", in the trace's time zone. Nothing for time zero, or for a
// fraction that does not fit in `digits`.
void comment_date(Walker& walker, int64_t seconds, uint64_t fraction = 0, unsigned digits = 0);

// "1.50 s", for a count of ticks; nothing for zero.
void comment_ticks(Walker& walker, uint64_t ticks, uint64_t per_second, unsigned digits);

}  // namespace pfx
