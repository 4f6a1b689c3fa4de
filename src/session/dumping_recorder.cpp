#include "pfx/session/dumping_recorder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace pfx {
namespace {

// A call is recorded when it ends, so the one that caused a match may well be recorded after it.
constexpr uint64_t wait_for_causes_ns = 100 * millisecond_ns;

Filter filter_of_matches(const Config& config) {
  Filter filter = config.filter;
  const auto& added = config.dump.on.expressions;
  filter.where.expressions.insert(filter.where.expressions.end(), added.begin(), added.end());
  return filter;
}

bool begins_after(uint64_t time_ns, const pfx_header& header, Bytes record) {
  switch (header.type) {
    case PFX_RECORD_CALL:
    case PFX_RECORD_ENTRY:
    case PFX_RECORD_PART:
    case PFX_RECORD_REJECTED:
    case PFX_RECORD_URING_SUBMIT:
    case PFX_RECORD_URING_COMPLETE:
      return load<pfx_call>(record).entry_ns > time_ns;
    case PFX_RECORD_SIGNAL:
    case PFX_RECORD_EXIT:
      return header.time_ns > time_ns;
    default:
      return false;
  }
}

}  // namespace

DumpingRecorder::DumpingRecorder(const Config& config,
                                 std::unique_ptr<store::FlightRecorder> recorder)
    : recorder_(std::move(recorder)),
      path_(config.store.record),
      window_bytes_(config.store.keep_last_bytes),
      delay_ns_(config.dump.after_ns),
      filter_(filter_of_matches(config), 0, *this),
      tracker_(filter_) {
  if (config.io_uring) tracker_.show_operations(config.filter.duration.least_ns);
}

void DumpingRecorder::on_records(Bytes records) {
  for_each_record(records, [this](const pfx_header& header, Bytes record) {
    // Half of the window is kept for the calls before the match.
    if (due_ && header.type != PFX_RECORD_TICK) due_->bytes_since_match += record.size();
    if (due_ && due_->bytes_since_match > window_bytes_ / 2) {
      if (header.time_ns < due_->last_call_ns) {
        due_->cause += "; --dump-after was cut short to keep the match, so raise --keep-last";
      }
      write_snapshot(*std::exchange(due_, std::nullopt));
    }
    recorder_->on_records(record);
    tracker_.on_records(record);
    if (due_ && header.time_ns >= due_->write_ns) {
      write_snapshot(*std::exchange(due_, std::nullopt));
    }
  });
}

void DumpingRecorder::on_pending(const Call& call, bool is_last) {
  const bool is_new = is_last ? matched_operations_.erase(call.operation) == 0
                              : matched_operations_.insert(call.operation).second;
  if (is_new) on_match(call);
}

void DumpingRecorder::on_call(const Call& call) {
  if (!call.resumed && matched_operations_.erase(call.operation) == 0) on_match(call);
}

void DumpingRecorder::on_match(const Call& call) {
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

void DumpingRecorder::write_snapshot(const DueSnapshot& due) {
  const std::string path = fmt::format("{}.{}", path_, ++snapshots_);
  try {
    recorder_->write_file(path, [&](const pfx_header& header, Bytes record) {
      return begins_after(due.last_call_ns, header, record);
    });
    notify(fmt::format("wrote '{}': {}", printable(path), due.cause));
  } catch (const Error& error) {
    notify(error.what());  // the trace goes on, and the next snapshot may succeed
  }
}

void DumpingRecorder::finish() {
  if (due_) write_snapshot(*std::exchange(due_, std::nullopt));
  if (joined_matches_ + matches_past_limit_ != 0) {
    notify(fmt::format(
        "--dump-on skipped {} matches: {} are in the snapshot of an earlier one, and {} came after "
        "the limit of {} snapshots",
        joined_matches_ + matches_past_limit_, joined_matches_, matches_past_limit_,
        most_snapshots));
  }
  recorder_->finish();
}

}  // namespace pfx
