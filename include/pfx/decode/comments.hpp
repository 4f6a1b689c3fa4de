// Comments that several formatters put after a value.
#pragma once

#include "pfx/decode/short_text.hpp"
#include "pfx/decode/walker.hpp"

namespace pfx {

// "2026-01-02T03:04:05.000000006+0000", in the trace's time zone; empty if out of range.
ShortText<> date_text(const Walker& walker, int64_t seconds, uint64_t fraction = 0,
                      unsigned digits = 0);

// That date. Nothing for time zero, or for a fraction that does not fit in `digits`.
void comment_date(Walker& walker, int64_t seconds, uint64_t fraction = 0, unsigned digits = 0);

// "0x12 /* NAME */": a constant whose text keeps its number. `hint` stands in for an empty name.
void print_commented(Walker& walker, uint64_t value, std::string_view name, std::string_view hint);

// "1.50 s", for a count of ticks; nothing for zero.
void comment_ticks(Walker& walker, uint64_t ticks, uint64_t per_second, unsigned digits);

}  // namespace pfx
