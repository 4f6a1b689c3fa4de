#include "pfx/filter/record_filter.hpp"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "pfx/records/layout.hpp"

namespace pfx {
namespace {

// These bound memory as the tracker's own limits do.
constexpr size_t most_held_bytes = 256 << 20;
constexpr size_t assured_held_bytes = 16 << 10;  // of each call
constexpr size_t most_held_operations = 1 << 18;

bool tells_result(const pfx_header& header) {
  return header.type == PFX_RECORD_CALL || header.type == PFX_RECORD_URING_COMPLETE;
}

}  // namespace

RecordFilter::RecordFilter(const Filter& filter, uint64_t syscall_limit, RecordSink& next,
                           std::optional<Surplus> surplus)
    : next_(next), surplus_(std::move(surplus)), filter_(filter, syscall_limit) {
  tracker_.set_operation_wait(filter.get<DurationCondition>().least_ns);
  tracker_.add(filter_);
  filter_.add(*this);
}

void RecordFilter::on_records(Bytes records) {
  for_each_record(records, [this](const pfx_header& header, Bytes record) {
    current_ = record;
    has_passed_current_ = has_shown_more_ = false;
    tracker_.on_records(record);
    if (scope_of(header) != RecordScope::call) return pass_other(header, record);
    if (record.size() < sizeof(pfx_call) || filter_.limit_reached()) return;
    if (is_of_fault(header)) return hold_fault(header, record);
    is_of_operation(header) ? hold_operation(header, record) : hold_syscall(header, record);
  });
}

void RecordFilter::pass_other(const pfx_header& header, Bytes record) {
  if (header.type == PFX_RECORD_SIGNAL) {
    const int number = load<int>(bytes_after(record, offsetof(pfx_signal, info)));
    if (!filter_.passes_signal(number) || filter_.limit_reached()) return;
  }
  if (header.type != PFX_RECORD_END) return next_.on_records(record);
  auto end = load<pfx_end>(record);
  // A replay can count only those lost operations whose submissions it has.
  const uint64_t lost = filter_.end()[Gap::lost_calls];
  end.lost_calls = lost - std::min(lost, stored_lost_operations_);
  end.undecided_calls = filter_.end()[Gap::undecided_calls];
  written_.clear();
  append_record(written_, PFX_RECORD_END, end);
  next_.on_records(written_);
}

void RecordFilter::pass(const Call& call, bool has_ended) {
  Held& held = call.operation != 0 ? operations_[call.sequence]
                                   : (call.is_fault() ? faults_ : syscalls_)[*call.thread];
  if (call.operation != 0 && call.state == CallState::unavailable) {
    stored_lost_operations_ += held.records.empty();
    return;
  }
  if (surplus_) surplus_->find_in(call);
  const bool is_its_own = held.sequence == call.sequence;
  for_each_record(is_its_own ? held.records : Bytes{}, [&](const pfx_header& header, Bytes record) {
    // A replay must not show a call as blocked that was held back until its end.
    const bool tells_of_blocking = header.type == PFX_RECORD_ENTRY || header.flags & PFX_CALL_SWEPT;
    if (!has_ended || !tells_of_blocking) write(record, call, held.lacks_items);
  });
  if (is_current(call, has_ended)) {
    write(current_, call, is_its_own && held.lacks_items);
    has_passed_current_ = true;
  }
  if (is_its_own) empty(held);
}

bool RecordFilter::is_current(const Call& call, bool has_ended) const {
  const auto header = load<pfx_header>(current_);
  if (has_ended ? !tells_result(header) : header.type != PFX_RECORD_ENTRY) return false;
  if (has_passed_current_ || is_of_operation(header) != (call.operation != 0)) return false;
  // A completion that overflowed does not tell its request.
  return header.sequence == call.sequence ||
         (call.operation != 0 && header.flags & PFX_CALL_URING_OVERFLOW);
}

void RecordFilter::write(Bytes record, const Call& call, bool is_cut_short) {
  auto wire = load<pfx_call>(record);
  if (is_cut_short) wire.header.flags |= PFX_CALL_CUT_SHORT;
  if (call.operation == 0) {
    wire.entry_ns = call.entry_ns;
    // An exec may have changed the thread's id. A replay learns that only from the EXEC record.
    if (load<pfx_header>(current_).type != PFX_RECORD_EXEC) wire.header.tid = call.thread->tid;
  }
  Bytes items = record.subspan(sizeof wire);
  if (surplus_) {
    items_.clear();
    surplus_->append_rest(Captured(items), items_);
    items = items_;
  }
  if (wire.header.type == PFX_RECORD_PART && items.empty()) return;
  written_.clear();
  append_record(written_, static_cast<pfx_record_type>(wire.header.type), wire, items);
  next_.on_records(written_);
}

void RecordFilter::hold_syscall(const pfx_header& header, Bytes record) {
  const Thread* const thread = tracker_.find_thread(header.tid);
  if (!thread) return;
  Held& held = syscalls_[*thread];
  // The sweep may report a call after the next one has begun.
  if (header.flags & PFX_CALL_SWEPT && is_before(header.sequence, held.sequence)) return;
  const bool ends = header.type == PFX_RECORD_CALL || header.type == PFX_RECORD_REJECTED;
  if (std::exchange(held.sequence, header.sequence) != header.sequence || ends) empty(held);
  if (has_passed_current_) return;
  if (!ends) return hold(held, record);
  if (!has_shown_more_) return;
  written_.clear();
  append_record(written_, PFX_RECORD_REJECTED,
                pfx_call{.header = header, .lost = load<pfx_call>(record).lost});
  next_.on_records(written_);
}

void RecordFilter::hold_fault(const pfx_header& header, Bytes record) {
  const Thread* const thread = tracker_.find_thread(header.tid);
  if (!thread) return;
  Held& held = faults_[*thread];
  if (std::exchange(held.sequence, header.sequence) != header.sequence || tells_result(header))
    empty(held);
  if (!tells_result(header)) hold(held, record);
}

// The kernel gives a request to another operation once the last is over. The PART records of a
// submission come before it, and all bear its time.
void RecordFilter::hold_operation(const pfx_header& header, Bytes record) {
  if (operations_.size() >= most_held_operations) {
    for (auto& [request, held] : operations_) empty(held);
    operations_.clear();
  }
  Held& held = operations_[header.sequence];
  held.sequence = header.sequence;
  if (!tells_result(header)) {
    const bool begins_another = header.flags & PFX_CALL_URING_SUBMIT &&
                                load<pfx_header>(held.records).time_ns != header.time_ns;
    if (begins_another) empty(held);
    return hold(held, record);
  }
  const std::vector<std::byte> earlier = held.records;
  empty(held);
  if (!(header.flags & PFX_CALL_URING_MORE)) {
    operations_.erase(header.sequence);
    return;
  }
  // A later result of a multishot operation may pass, and will need the submission.
  for_each_record(earlier, [&](const pfx_header& of_earlier, Bytes bytes) {
    if (of_earlier.flags & PFX_CALL_URING_SUBMIT) hold(held, bytes);
  });
}

void RecordFilter::hold(Held& held, Bytes record) {
  const bool is_part = load<pfx_header>(record).type == PFX_RECORD_PART;
  held.lacks_items |=
      is_part && held_bytes_ >= most_held_bytes && held.records.size() >= assured_held_bytes;
  if (is_part && held.lacks_items) return;
  held.records.insert(held.records.end(), record.begin(), record.end());
  held_bytes_ += record.size();
}

void RecordFilter::empty(Held& held) {
  held_bytes_ -= held.records.size();
  held.records.clear();
  if (held.records.capacity() > assured_held_bytes) held.records.shrink_to_fit();
  held.lacks_items = false;
}

void RecordFilter::on_thread_end(const ThreadEnd& end) {
  if (const auto held = faults_.take(*end.thread)) held_bytes_ -= held->records.size();
  if (const auto held = syscalls_.take(*end.thread)) held_bytes_ -= held->records.size();
}

}  // namespace pfx
