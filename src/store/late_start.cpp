#include "pfx/store/late_start.hpp"

#include <vector>

namespace pfx::store {
namespace {

constexpr size_t room_for_blocked_calls = 256 << 20;

}  // namespace

LateStart::LateStart(uint64_t since_ns, RecordSink& next)
    : since_ns_(since_ns), next_(next), prologue_(room_for_blocked_calls) {}

void LateStart::on_records(Bytes records) {
  for_each_record(records, [this](const pfx_header& header, Bytes record) {
    if (!reached_ && header.time_ns >= since_ns_) {
      reached_ = true;
      prologue_.write(next_);
    }
    if (!reached_) return take_early(header, record);
    if (!prologue_.orphans(header)) next_.on_records(record);
  });
}

void LateStart::take_early(const pfx_header& header, Bytes record) {
  std::vector<std::byte> moved;
  if (header.type == PFX_RECORD_START) {
    auto start = load<pfx_start>(record);
    start.header.time_ns = since_ns_;
    append_record(moved, PFX_RECORD_START, start);
    next_.on_records(moved);
  } else if (header.type == PFX_RECORD_END) {
    append_record(moved, PFX_RECORD_END, pfx_end{.header = {.time_ns = since_ns_}});
    next_.on_records(moved);
  } else if (belongs_to_thread(header)) {
    prologue_.absorb(header, record);
  } else if (header.type != PFX_RECORD_TICK) {
    next_.on_records(record);
  }
}

}  // namespace pfx::store
