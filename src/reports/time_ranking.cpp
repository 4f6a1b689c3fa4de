// Which rows of --report time can be the answer. Every thread has as much time as the trace, so by
// size alone, those that have nothing to do would come first.
#include <algorithm>
#include <set>

#include "pfx/reports/time_ledger.hpp"

namespace pfx {
namespace {

using ProcessId = std::pair<const FleetNode*, uint32_t>;

ProcessId process_of(const TimedThread& thread) { return {thread.node, thread.pid}; }

// A thread that works for less than this part of its time does little else than wait.
constexpr uint64_t least_working_part = 10;

// A wait that names no file or peer, and so cannot tell who is slow.
bool is_bare_wait(const TimeRow& row) {
  const Scene& scene = *row.scene;
  const bool has_culprit = !scene.subject.empty() || scene.reading.concern == Concern::high ||
                           !scene.reading.interpreter_lock.empty();
  return row.kind == TimeKind::call && !has_culprit && scene.wait != WaitKind::other &&
         scene.wait != WaitKind::end;
}

bool is_main(const TimedThread& thread) { return thread.tid == thread.pid && thread.pid != 0; }

void mark_idle(std::vector<TimeRow>& rows, const std::deque<TimedThread>& threads) {
  std::set<ProcessId> parents;
  for (const TimedThread& thread : threads) parents.emplace(thread.node, thread.parent_pid);
  std::map<std::pair<ProcessId, const Scene*>, size_t> company;
  for (const TimeRow& row : rows) {
    if (row.kind == TimeKind::call && row.scene->reading.needs_company)
      company[{process_of(*row.thread), row.scene}] += row.thread->pid == 0 ? 2 : 1;
  }
  for (TimeRow& row : rows) {
    if (row.kind != TimeKind::call) continue;
    const WaitReading& reading = row.scene->reading;
    const ProcessId process = process_of(*row.thread);
    if (!reading.needs_company || company[{process, row.scene}] > 1)
      row.idleness = reading.idleness;
    // The children's own rows tell where that time went.
    if (row.scene->wait == WaitKind::end)
      row.idleness = parents.contains(process) ? Idleness::supervisor : Idleness::none;
    if (row.idleness != Idleness::none) row.standing = Standing::idle;
  }
}

void mark_background(std::vector<TimeRow>& rows, const std::deque<TimedThread>& threads) {
  std::set<ProcessId> threaded;
  for (const TimedThread& thread : threads) {
    if (!is_main(thread)) threaded.insert(process_of(thread));
  }
  std::vector<uint64_t> working_ns(threads.size());
  for (const TimeRow& row : rows) {
    if (row.standing == Standing::work && !is_bare_wait(row))
      working_ns[row.thread->index] += row.ns;
  }
  for (TimeRow& row : rows) {
    const TimedThread& thread = *row.thread;
    if (row.standing != Standing::work || !is_bare_wait(row)) continue;
    const bool is_background =
        is_main(thread)
            ? row.scene->wait == WaitKind::futex && threaded.contains(process_of(thread))
            : working_ns[thread.index] < thread.ns / least_working_part;
    if (is_background) row.standing = Standing::background;
  }
}

using TimeByProcess = std::map<ProcessId, uint64_t>;

// In a pipeline, all wait for the slowest, whose own rows tell why.
void mark_pipes(std::vector<TimeRow>& rows) {
  const auto waits_for_pipe = [](const TimeRow& row) {
    return row.kind == TimeKind::call && row.scene->subject.starts_with("pipe:") &&
           row.asleep_ns > row.ns / 2;
  };
  TimeByProcess piped_ns, work_ns;
  uint64_t all_work_ns = 0;
  for (const TimeRow& row : rows) {
    if (row.standing != Standing::work) continue;
    (waits_for_pipe(row) ? piped_ns : work_ns)[process_of(*row.thread)] += row.ns;
    all_work_ns += waits_for_pipe(row) ? 0 : row.ns;
  }
  for (TimeRow& row : rows) {
    if (row.standing != Standing::work || !waits_for_pipe(row)) continue;
    const ProcessId process = process_of(*row.thread);
    if (all_work_ns - work_ns[process] > piped_ns[process] / 2) row.standing = Standing::background;
  }
}

// If its work does not explain how long a process took, the waits of the threads that it waited for
// do. Those end by themselves, and before the main thread goes on. A helper is cut off later.
void promote_awaited(std::vector<TimeRow>& rows, const std::deque<TimedThread>& threads) {
  std::map<ProcessId, const TimedThread*> main_threads;
  for (const TimedThread& thread : threads) {
    if (is_main(thread)) main_threads[process_of(thread)] = &thread;
  }
  for (const bool of_main_threads : {false, true}) {
    TimeByProcess work_ns;  // with that of its children
    for (const TimeRow& row : rows) {
      if (row.standing != Standing::work) continue;
      work_ns[process_of(*row.thread)] += row.ns;
      work_ns[{row.thread->node, row.thread->parent_pid}] += row.ns;
    }
    for (TimeRow& row : rows) {
      const TimedThread& thread = *row.thread;
      if (row.standing != Standing::background || !thread.ended_by_itself) continue;
      const TimedThread* const main = main_threads[process_of(thread)];
      if (!main || work_ns[process_of(thread)] >= main->ns / 2) continue;
      if (is_main(thread) ? of_main_threads : row.until_ns <= main->waited_until_ns)
        row.standing = Standing::work;
    }
  }
}

}  // namespace

void rank_rows(std::vector<TimeRow>& rows, const std::deque<TimedThread>& threads) {
  mark_idle(rows, threads);
  mark_background(rows, threads);
  promote_awaited(rows, threads);
  mark_pipes(rows);
  std::ranges::stable_sort(rows, {},
                           [](const TimeRow& row) { return std::pair(row.standing, ~row.ns); });
}

}  // namespace pfx
