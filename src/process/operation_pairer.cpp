#include "pfx/process/operation_pairer.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "described/trait.hpp"
#include "pfx/process/wire_call.hpp"

namespace pfx {
namespace {

// These bound memory when records are lost, or a recording lies. The kernel allows fewer.
constexpr size_t max_operations = 1 << 17;
constexpr size_t max_unfinished_records = 1024;
constexpr size_t max_rings_with_loss = 4096;
constexpr size_t max_record_bytes = 80 << 20;
// A spare operation keeps no larger buffer.
constexpr size_t max_spare_bytes = 4096;

bool skips_success(const Call& call) { return (call.args[0] & PFX_URING_SKIPS_SUCCESS) != 0; }

// Whether the array of iovecs that the completion followed is still the one that was submitted.
bool kept_its_vector(const Call& call, const Captured& submission, const Captured& completion) {
  const Bytes before = submission.memory(Phase::entry, call.args[1]);
  const Bytes after = completion.memory(Phase::exit, call.args[1]);
  const size_t common = std::min(before.size(), after.size());
  return std::ranges::equal(before.first(common), after.first(common));
}

void append_items(ItemBuffer& to, const Captured& from, bool with_memory) {
  from.for_each([&](const pfx_item& item, Bytes bytes) {
    if (with_memory || item.kind != PFX_ITEM_MEMORY) to.append(item, bytes);
    return true;
  });
}

}  // namespace

void OperationPairer::report_pending_after(uint64_t wait_ns) {
  pending_after_ns_ = std::max(wait_ns, shortest_wait_ns);
}

void OperationPairer::on_record(Bytes record, const Thread& thread, Abi abi) {
  if (record.size() < sizeof(pfx_call)) return;
  const auto wire = load<pfx_call>(record);
  const pfx_header& header = wire.header;
  const Bytes items = record.subspan(sizeof wire);
  if (header.type == PFX_RECORD_PART) return add_part(header, items);

  Call call = call_of(wire, thread, abi);
  if (header.type == PFX_RECORD_URING_SUBMIT) return submit(call, header, items);
  if (header.flags & PFX_CALL_URING_SILENT) return end_silently(call, header);
  if (call.entry_seen) return complete(call, header, items);
  if (header.flags & PFX_CALL_URING_OVERFLOW) return complete_by_tag(call, items);
  call.captured = Captured(items);
  report_alone(call);
}

void OperationPairer::add_part(const pfx_header& header, Bytes items) {
  if (parts_.size() >= max_unfinished_records) parts_.clear();
  Parts& parts = parts_[header.sequence];
  if (std::exchange(parts.time_ns, header.time_ns) != header.time_ns) parts.items.clear();
  if (parts.items.size() < max_record_bytes) parts.items.append(Captured(items));
}

void OperationPairer::gather(const pfx_header& header, Bytes items, ItemBuffer& all) {
  all.clear();
  if (const auto parts = parts_.extract(header.sequence)) {
    if (parts.mapped().time_ns == header.time_ns) all = std::move(parts.mapped().items);
  }
  all.append(Captured(items));
}

void OperationPairer::submit(const Call& call, const pfx_header& header, Bytes items) {
  // The request's earlier operation is over, then.
  if (const auto earlier = by_request_.find(call.sequence); earlier != by_request_.end()) {
    end(earlier->second, call.entry_ns, Ending::request_reused);
  } else if (by_request_.size() >= max_operations) {
    const auto oldest = std::find_if_not(lists_.rbegin(), lists_.rend(),
                                         [](const Operations& list) { return list.empty(); });
    end(oldest->begin(), call.entry_ns, Ending::request_reused);
  }
  if (spare_.empty()) spare_.emplace_back();
  const auto operation = spare_.begin();
  list_of(Stage::fresh).splice(list_of(Stage::fresh).end(), spare_, operation);
  operation->stage = Stage::fresh;
  operation->submitted_ns = call.entry_ns;
  operation->call = call;
  operation->call.operation = ++last_id_;
  gather(header, items, operation->items);
  if (operation->spare_entry) {
    operation->spare_entry.key() = call.sequence;
    by_request_.insert(std::move(operation->spare_entry));
  } else {
    by_request_.emplace(call.sequence, operation);
  }
  if (indexes_tags_) index_tag(operation);
}

void OperationPairer::complete(Call call, const pfx_header& header, Bytes items) {
  gather(header, items, completion_);
  call.captured = completion_.view();
  const auto found = by_request_.find(call.sequence);
  // A flight recorder may have dropped the submission. The completion has its arguments too.
  if (found == by_request_.end() || found->second->call.subcall != call.subcall) {
    return report_alone(call);
  }
  const auto operation = found->second;
  const Captured submission = operation->items.view();
  joined_.clear();
  append_items(joined_, submission, !(header.flags & PFX_CALL_URING_NEW_INPUT));
  append_items(joined_, call.captured,
               !call.has(Trait::fills_vector) || kept_its_vector(call, submission, call.captured));
  call.captured = joined_.view();
  call.operation = operation->call.operation;
  call.has_more = (header.flags & PFX_CALL_URING_MORE) != 0;
  sink_.on_call(call);
  if (!call.has_more) return forget(operation);
  operation->call.entry_ns = call.exit_ns;
  if (operation->stage == Stage::fresh) move_to(Stage::fresh, operation);
}

void OperationPairer::complete_by_tag(Call call, Bytes items) {
  if (!std::exchange(indexes_tags_, true)) {
    for (const auto& [request, operation] : by_request_) index_tag(operation);
  }
  call.captured = Captured(items);
  const auto [first, last] = by_tag_.equal_range(operation_tag(call.captured));
  if (first == last) return report_alone(call);
  if (std::next(first) != last) {
    shown_alone_[first->first]++;
    return report_alone(call);
  }
  const auto operation = first->second;
  Call whole = operation->call;
  whole.result = call.result;
  whole.exit_ns = call.exit_ns;
  whole.captured = operation->items.view();
  sink_.on_call(whole);
  forget(operation);
}

void OperationPairer::end_silently(const Call& end, const pfx_header& header) {
  const auto found = by_request_.find(end.sequence);
  if (found == by_request_.end() || found->second->submitted_ns != end.entry_ns) return;
  Call call = found->second->call;
  // A success has no outputs to show, and the program has not learnt its result either.
  call.state = end.error() != 0 ? CallState::returned : CallState::no_return;
  call.result = end.result;
  call.exit_ns = header.flags & PFX_CALL_URING_UNTIMED ? call.entry_ns : end.exit_ns;
  call.captured = found->second->items.view();
  sink_.on_call(call);
  forget(found->second);
}

void OperationPairer::report_alone(Call call) {
  call.operation = ++last_id_;
  sink_.on_call(call);
}

void OperationPairer::report_pending(const Operation& operation, uint64_t time_ns, bool is_last) {
  Call call = operation.call;
  call.state = is_last ? CallState::detached : CallState::blocked;
  call.exit_ns = std::max(time_ns, call.entry_ns);
  call.captured = operation.items.view();
  sink_.on_blocked(call);
}

void OperationPairer::report_without_result(const Operation& operation, uint64_t time_ns,
                                            CallState state) {
  Call call = operation.call;
  call.state = state;
  call.exit_ns = skips_success(call) ? call.entry_ns : std::max(time_ns, call.entry_ns);
  call.captured = operation.items.view();
  sink_.on_call(call);
}

void OperationPairer::on_loss(const pfx_uring_loss& loss) {
  if (last_id_at_loss_.size() >= max_rings_with_loss) {
    last_id_at_loss_.clear();
    last_id_at_any_loss_ = last_id_;
  }
  last_id_at_loss_[loss.ring] = last_id_;
}

bool OperationPairer::may_be_lost(const Operation& operation) const {
  if (last_id_at_loss_.empty()) return false;
  const auto ring = last_id_at_loss_.find(operation_tag(operation.items.view()).ring);
  return operation.call.operation <=
         (ring == last_id_at_loss_.end() ? last_id_at_any_loss_ : ring->second);
}

bool OperationPairer::take_completion_shown_alone(const Operation& operation) {
  if (shown_alone_.empty()) return false;
  const auto shown = shown_alone_.find(operation.tag_entry->first);
  if (shown == shown_alone_.end()) return false;
  if (--shown->second == 0) shown_alone_.erase(shown);
  return true;
}

void OperationPairer::lose(const Operation& operation, uint64_t time_ns) {
  if (operation.call.thread != losing_thread_) mark_losses(time_ns);
  losing_thread_ = operation.call.thread;
  unmarked_losses_++;
  lost_++;
}

void OperationPairer::mark_losses(uint64_t time_ns) {
  if (unmarked_losses_ == 0) return;
  sink_.on_lost(losing_thread_, std::exchange(unmarked_losses_, 0), time_ns);
}

void OperationPairer::on_tick(uint64_t time_ns) {
  mark_losses(time_ns);
  Operations& fresh = list_of(Stage::fresh);
  while (!fresh.empty() && fresh.front().call.entry_ns + pending_after_ns_ <= time_ns) {
    if (skips_success(fresh.front().call) || may_be_lost(fresh.front())) {
      move_to(Stage::unannounced, fresh.begin());
    } else {
      report_pending(fresh.front(), time_ns, false);
      move_to(Stage::pending, fresh.begin());
    }
  }
}

// For an operation whose own end has not come.
void OperationPairer::end(Operations::iterator operation, uint64_t time_ns, Ending ending) {
  const bool was_shown = take_completion_shown_alone(*operation);
  if (was_shown || may_be_lost(*operation)) {
    if (!was_shown) lose(*operation, time_ns);
    // Sinks hold an operation that was reported as pending, until they hear of its end.
    if (operation->stage == Stage::pending) {
      report_without_result(*operation, time_ns, CallState::unavailable);
    }
  } else if (ending == Ending::detached ||
             (ending == Ending::thread_ended && skips_success(operation->call))) {
    // Without a result, one that skips its completion would pass for a success.
    report_pending(*operation, time_ns, true);
  } else {
    report_without_result(*operation, time_ns, CallState::no_return);
  }
  forget(operation);
}

void OperationPairer::on_thread_end(const Thread& thread, uint64_t time_ns, bool detached) {
  for (const Stage stage : {Stage::pending, Stage::unannounced, Stage::fresh}) {
    Operations& list = list_of(stage);
    for (auto next = list.begin(); next != list.end();) {
      const auto operation = next++;
      if (operation->call.thread != &thread) continue;
      end(operation, time_ns, detached ? Ending::detached : Ending::thread_ended);
    }
  }
  mark_losses(time_ns);
}

void OperationPairer::on_finish(uint64_t time_ns) {
  for (const Stage stage : {Stage::pending, Stage::unannounced, Stage::fresh}) {
    while (!list_of(stage).empty()) end(list_of(stage).begin(), time_ns, Ending::detached);
  }
  mark_losses(time_ns);
}

void OperationPairer::move_to(Stage stage, Operations::iterator operation) {
  list_of(stage).splice(list_of(stage).end(), list_of(operation->stage), operation);
  operation->stage = stage;
}

void OperationPairer::index_tag(Operations::iterator operation) {
  operation->tag_entry = by_tag_.emplace(operation_tag(operation->items.view()), operation);
}

void OperationPairer::forget(Operations::iterator operation) {
  if (indexes_tags_) {
    const OperationTag tag = operation->tag_entry->first;
    by_tag_.erase(operation->tag_entry);
    if (!shown_alone_.empty() && !by_tag_.contains(tag)) shown_alone_.erase(tag);
  }
  operation->spare_entry = by_request_.extract(operation->call.sequence);
  if (operation->items.size() > max_spare_bytes) operation->items = {};
  spare_.splice(spare_.begin(), list_of(operation->stage), operation);
}

}  // namespace pfx
