// SPAN records (records/spans.h) for the stages that cut or join recordings.
#pragma once

#include <vector>

#include "pfx/base/bytes.hpp"
#include "pfx/records/spans.h"

namespace pfx {

// Whether it tells of a call that lasts, and so holds until the thread's next span.
bool is_lasting_span(Bytes record);

// Each of these changes one whole record.

// Leaves it the part of its time from `since_ns` on.
void begin_span_at(std::span<std::byte> record, uint64_t since_ns);
// Cuts it short, or prolongs a lasting one. Returns false if it begins only after `until_ns`.
bool end_span_at(std::span<std::byte> record, uint64_t until_ns);
// For a lasting span that no other will follow.
void make_span_last(std::span<std::byte> record);

// The same span without what its call was about: the arguments, the result, files and peers.
std::vector<std::byte> without_subject(Bytes record);

}  // namespace pfx
