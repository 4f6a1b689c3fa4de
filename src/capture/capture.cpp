#include "pfx/capture/capture.hpp"
#include <pthread.h>
#include "pfx/base/on_leave.hpp"
#include "pfx/base/units.hpp"
#include "pfx/records/uring.h"

namespace pfx {
namespace {

// Twice the drain period, by which a coarse stamp can be early.
constexpr uint64_t blocked_after_ns = 20 * millisecond_ns;
constexpr int shortest_sweep_period_ms = 25;
// A sweep can visit very many tasks, so sweeps are spaced to use at most this share of a CPU.
constexpr uint64_t sweep_duty = 100;

constexpr uint64_t share_period_ns = 50 * millisecond_ns;

pfx_start start_record(const CaptureRequest& request, const pfx_clock& clock) {
  const Scope& scope = request.scope;
  const int flags = (scope.launched_pid ? PFX_START_LAUNCHED : 0) |
                    (scope.follow || scope.is_open_ended() ? PFX_START_FOLLOWS : 0) |
                    (scope.is_open_ended() ? PFX_START_OPEN_ENDED : 0) |
                    (request.needs.summary_rows ? PFX_START_KERNEL_SUMMARY : 0);
  return {.header = {.flags = static_cast<__u16>(flags),
                     .pid = scope.launched_pid,
                     .time_ns = clock.since_ns},
          .realtime_offset_ns = clock.realtime_offset_ns,
          .utc_offset_s = clock.utc_offset_s,
          .host_machine = elf_machine(host_abi()),
          .pid_namespace = own_pid_namespace(),
          .page_size = static_cast<__u32>(getpagesize())};
}

pfx_end end_record(const Probes& probes, const Drainer& drainer, uint64_t now_ns) {
  const pfx_status status = probes.status();
  const int flags = (probes.skipped_events() != 0 ? PFX_END_LOSS_INEXACT : 0) |
                    (probes.hook_plan().lacks_perf_events() ? PFX_END_LACKED_PERF_EVENTS : 0) |
                    (drainer.lacks_priority() ? PFX_END_LACKED_PRIORITY : 0) |
                    (status.saw_io_uring ? PFX_END_SAW_URING : 0);
  return {.header = {.flags = static_cast<__u16>(flags), .time_ns = now_ns},
          .lost_calls = status.lost_calls,
          .lost_events = status.lost_events,
          .unsummarised_calls = status.unsummarised_calls,
          .skipped_events = probes.skipped_events(),
          .hidden_threads = status.hidden_threads};
}

}  // namespace

Capture::Capture(const CaptureRequest& request, Probes& probes, pid_t helper)
    : request_(request),
      probes_(probes),
      spool_(request.tuning.spool_bytes, request.tuning.backlog_bytes),
      wall_clock_(clock_.read_wall_clock()),
      drainer_(probes, spool_.blocks(), [this] { return relieve(); }),
      share_(helper) {
  std::vector<std::byte> start;
  append_record(start, PFX_RECORD_START, start_record(request, wall_clock_.current()));
  push_records(std::move(start));
  // A busy target fills the buffer in less time than attaching takes, so this must run first.
  std::promise<void> running;
  const std::future<void> runs = running.get_future();
  spooler_ = std::async(std::launch::async, [this, running = std::move(running)]() mutable {
    const OnLeave tell_decoder([&] { spool_.close(); });
    pthread_setname_np(pthread_self(), "pfx-spool");
    drainer_.set_taker(gettid());
    wake_without_preempting();
    share_.leave_out(gettid());
    for (const pid_t tid : drainer_.tids()) share_.leave_out(tid);
    running.set_value();
    spool_records();
  });
  try {
    runs.wait();
    attach();
  } catch (...) {
    abandon();
    throw;
  }
}

void Capture::attach() {
  const Scope& scope = request_.scope;
  probes_.attach(scope);
  const bool only_launched = scope.pids.empty() && scope.tids.empty() && !scope.is_open_ended();
  // Also for a summary, which tells at its end how long these calls have waited.
  if (!only_launched) probes_.report_blocked_calls(0);
  is_attached_ = true;
  requests_.raise();
  sweeper_ = std::async(std::launch::async, [this] { sweep(); });
}

void Capture::abandon() {
  stop_sweeping_.raise();
  stopping_ = true;
  requests_.raise();
  spool_.abandon();
}

void Capture::request_totals() {
  totals_wanted_ = true;
  requests_.raise();
}

void Capture::stop() {
  const std::lock_guard lock(stop_mutex_);
  if (stopping_) return;
  stop_sweeping_.raise();
  const bool has_targets = request_.scope.is_open_ended() || probes_.status().live_targets != 0;
  // Only the entry hook could tell later whether a call began before the end.
  if (has_targets && probes_.sees_only_exits()) probes_.report_blocked_calls(0);
  probes_.report_silent_ends();
  probes_.silence_hooks();
  if (has_targets && !request_.is_snapshot) {
    probes_.report_blocked_calls(clock_.now_ns() -
                                 (request_.needs.blocked_calls ? 0 : blocked_after_ns));
  }
  probes_.report_running_threads();
  probes_.detach();
  stopping_ = true;
  requests_.raise();
}

void Capture::sweep() {
  for (int period_ms = shortest_sweep_period_ms; !stop_sweeping_.wait(period_ms);) {
    const uint64_t cpu_before_ns = thread_cpu_ns();
    probes_.heal();
    probes_.report_silent_ends();
    if (request_.needs.blocked_calls) {
      probes_.report_blocked_calls(
          clock_.now_ns() - std::max(blocked_after_ns, request_.filter.slower_than_ns), true);
    }
    const uint64_t spacing_ms = (thread_cpu_ns() - cpu_before_ns) * sweep_duty / millisecond_ns;
    period_ms = static_cast<int>(std::clamp<uint64_t>(spacing_ms, shortest_sweep_period_ms, 1000));
  }
}

bool Capture::has_ended() const {
  if (!is_attached_) return false;
  const pfx_status status = probes_.status();
  return (!request_.scope.is_open_ended() && status.live_targets == 0) ||
         (request_.call_limit != 0 && status.passed_calls >= request_.call_limit);
}

void Capture::spool_records() {
  while (!stopping_) {
    std::array watched{requests_.watch(), drainer_.news().watch()};
    poll(watched.data(), watched.size(), -1);
    if (watched[0].revents != 0) requests_.take();
    forward_batches();
    collect_orphaned_rows();
    if (totals_wanted_) send_totals();
    if (has_ended()) stop();
  }
  drainer_.request_end();
  while (!drainer_.has_finished()) {
    drainer_.news().wait(-1);
    forward_batches();
  }
  forward_batches();
  std::vector<std::byte> last;
  probes_.collect_summary(last);
  append_record(last, PFX_RECORD_END, end_record(probes_, drainer_, clock_.now_ns()));
  push_records(std::move(last));
}

// Moves the batches that are filled by now to the spool. Returns whether the mark was among them.
bool Capture::forward_batches() {
  drainer_.news().take();
  const size_t count = drainer_.batches_filled();
  if (const uint64_t now_ns = clock_.now_ns();
      now_ns >= next_share_ns_ &&
      (count > 1 || spool_.waiting_bytes() != 0 || share_.is_raised())) {
    next_share_ns_ = now_ns + share_period_ns;
    share_.follow_load();
    if (share_.is_outweighed()) spool_.stretch(request_.tuning.spool_stretch);
  }
  move_batches();
  while (spool_.compress_next()) continue;
  spool_.blocks().follow_demand(count, share_.is_raised());
  return has_moved_mark_.exchange(false);
}

void Capture::move_batches() {
  const std::lock_guard lock(move_mutex_);
  std::vector<std::byte> clock_change;
  wall_clock_.note(clock_.read_wall_clock(), clock_change);
  if (!clock_change.empty()) push_records(std::move(clock_change));
  const bool needs_blocks_back = drainer_.is_taker_late();
  for (size_t count = drainer_.batches_filled(); count != 0; count--) {
    Batch batch = drainer_.take();
    if (std::exchange(batch.ends_totals, false)) has_moved_mark_ = true;
    spool_.push(std::move(batch), needs_blocks_back);
  }
}

// The urgent part of forward_batches(), one piece at a time.
bool Capture::relieve() {
  if (drainer_.is_taker_late()) move_batches();
  return spool_.compress_next();
}

void Capture::push_records(std::vector<std::byte> records, bool ends_totals) {
  spool_.push({.own = std::move(records), .ends_totals = ends_totals});
}

// A summary is printed when the requested rows arrive. So a tick and the blocked calls must be in
// the stream before those rows, or it would show a stale time and miss the threads that wait.
void Capture::send_totals() {
  if (const std::lock_guard lock(stop_mutex_); !stopping_ && !request_.needs.blocked_calls)
    probes_.report_blocked_calls(clock_.now_ns() - blocked_after_ns);
  drainer_.request_mark();
  do {
    drainer_.news().wait(-1);
  } while (!forward_batches());
  totals_wanted_ = false;
  std::vector<std::byte> rows;
  probes_.collect_summary(rows);
  push_records(std::move(rows), true);
}

// Rows that found no room in the buffer when their thread ended would otherwise fill the table.
void Capture::collect_orphaned_rows() {
  constexpr uint64_t rows_worth_a_search = 4096;
  const uint64_t orphans = probes_.status().orphaned_rows;
  if (orphans - collected_orphans_ < rows_worth_a_search) return;
  collected_orphans_ = orphans;
  std::vector<std::byte> rows;
  probes_.collect_summary(rows, true);
  push_records(std::move(rows));
}

void Capture::deliver(RecordSink& sink, const std::function<void()>& after_totals) {
  size_t late_bytes = 0;
  for (Batch batch; spool_.pop(batch);) {
    if (skipping_) late_bytes += batch.records().size();
    if (late_bytes > 2 * BlockPool::block_bytes) drop_calls(batch);
    sink.on_records(batch.records());
    if (batch.ends_totals) after_totals();
  }
  spooler_.get();
  if (sweeper_.valid()) sweeper_.get();
}

void Capture::drop_calls(Batch& batch) {
  std::vector<std::byte> kept;
  for_each_record(batch.records(), [&](const pfx_header& header, Bytes record) {
    if (header.type == PFX_RECORD_URING_COMPLETE) {
      // Its operation stays pending, unless the submission has just been counted.
      skipped_calls_ += header.flags & PFX_CALL_URING_MORE || header.flags & PFX_CALL_ENTRY_UNSEEN;
    } else if (header.type == PFX_RECORD_CALL || header.type == PFX_RECORD_URING_SUBMIT) {
      skipped_calls_++;
    } else if (header.type == PFX_RECORD_END) {
      auto end = load<pfx_end>(record);
      end.lost_calls += skipped_calls_;
      append_record(kept, PFX_RECORD_END, end);
    } else if (header.type != PFX_RECORD_ENTRY && header.type != PFX_RECORD_PART) {
      kept.insert(kept.end(), record.begin(), record.end());
    }
  });
  batch = {.own = std::move(kept), .ends_totals = batch.ends_totals};
}

}  // namespace pfx
