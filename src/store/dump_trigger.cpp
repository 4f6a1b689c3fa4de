#include "pfx/store/dump_trigger.hpp"

#include <fmt/core.h>

#include <utility>

#include "pfx/base/error.hpp"
#include "pfx/base/values.hpp"
#include "pfx/records/layout.hpp"

namespace pfx::store {
namespace {

// A call is recorded when it ends, so the one that caused a match may well be recorded after it.
constexpr uint64_t wait_for_causes_ns = 100 * millisecond_ns;

bool begins_after(uint64_t time_ns, const pfx_header& header, Bytes record) {
  if (scope_of(header) == RecordScope::call) return load<pfx_call>(record).entry_ns > time_ns;
  return (header.type == PFX_RECORD_SIGNAL || header.type == PFX_RECORD_EXIT) &&
         header.time_ns > time_ns;
}

}  // namespace

void DumpTrigger::on_records(Bytes records) {
  for_each_record(records, [this](const pfx_header& header, Bytes record) {
    // Half of the window is kept for the calls before the match.
    if (due_ && header.type != PFX_RECORD_TICK) due_->bytes_since_match += record.size();
    if (due_ && due_->bytes_since_match > config_.keep_last_bytes / 2) {
      if (header.time_ns < due_->last_call_ns) {
        due_->cause += "; --dump-after was cut short to keep the match, so raise --keep-last";
      }
      write_due_snapshot();
    }
    next_.on_records(record);
    if (due_ && header.time_ns >= due_->write_ns) write_due_snapshot();
  });
}

void DumpTrigger::on_blocked(const Call& call) {
  if (!std::exchange(matched_[call], true)) on_match(call);
}

// A call that matched while it was blocked does not match again by ending.
void DumpTrigger::on_call(const Call& call) {
  matched_.find(call) ? matched_.erase(call.id()) : on_match(call);
}

void DumpTrigger::on_match(const Call& call) {
  if (due_) {
    ++joined_matches_;
    due_->last_call_ns = std::max(due_->last_call_ns, call.exit_ns);
  } else if (snapshots_ == most_snapshots) {
    if (++matches_past_limit_ != 1) return;
    notify(fmt::format("--dump-on has reached its limit of {} snapshots; later matches are counted",
                       most_snapshots));
  } else {
    NameBuffer buffer;
    const std::string_view name = syscall_name(call.abi, call.number, call.subcall, buffer);
    const uint64_t last_call_ns = call.exit_ns + delay_ns_;
    due_ = DueSnapshot{fmt::format("{} in thread {} ({}) matched --dump-on", name, call.thread->tid,
                                   printable(call.thread->comm)),
                       last_call_ns, last_call_ns + wait_for_causes_ns};
  }
}

void DumpTrigger::write_due_snapshot() {
  const DueSnapshot due = std::exchange(due_, std::nullopt).value_or(DueSnapshot{});
  try {
    const std::string path =
        recorder_.write_numbered(++snapshots_, [&](const pfx_header& header, Bytes record) {
          return begins_after(due.last_call_ns, header, record);
        });
    notify(fmt::format("wrote '{}': {}", printable(path), due.cause));
  } catch (const Error& error) {
    notify(error.what());  // the trace goes on, and the next snapshot may succeed
  }
}

void DumpTrigger::finish() {
  if (due_) write_due_snapshot();
  if (joined_matches_ + matches_past_limit_ != 0) {
    notify(fmt::format(
        "--dump-on skipped {} matches: {} are in the snapshot of an earlier one, and {} came after "
        "the limit of {} snapshots",
        joined_matches_ + matches_past_limit_, joined_matches_, matches_past_limit_,
        most_snapshots));
  }
}

}  // namespace pfx::store
