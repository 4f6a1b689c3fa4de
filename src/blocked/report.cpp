#include "pfx/blocked/report.hpp"

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "pfx/blocked/fiber_groups.hpp"
#include "pfx/blocked/verdict.hpp"
#include "pfx/events/calls_in_progress.hpp"
#include "pfx/events/per_thread.hpp"

namespace pfx {
namespace {

uint64_t waited_ns(const Call& call, uint64_t now_ns) {
  uint64_t earlier_ns = 0;
  call.captured.for_each([&](const pfx_item& item, Bytes bytes) {
    if (item.kind == PFX_ITEM_ASLEEP_FOR) earlier_ns = load<uint64_t>(bytes);
    return true;
  });
  return now_ns - std::min(now_ns, call.entry_ns) + earlier_ns;
}

// /proc is read a moment after the trace has ended, when the thread may be in its next call.
bool are_about(const Waiter& facts, const Call& call) {
  if (facts.outside_call) return false;
  return !facts.in_call || (facts.number == call.number &&
                            (call.subcall != 0 || facts.first_argument == call.args[0]));
}

// The sample is of the trace's end, and /proc is read later. But a thread that has only woken to
// look at its lock, or has gone back to sleep in the same call, still waits.
bool was_running(const Waiter& facts, const LastSample& sample, bool has_call) {
  if (facts.state == 'R') return true;
  if (!facts.sleeps() || facts.deadlocked || !facts.lock.empty() || sample.error != 0) return false;
  return !has_call || !facts.in_call || sample.call_name != facts.call_name;
}

// Keeps each thread's call in progress, and at the end joins those with the facts from /proc.
class BlockedReport final : public Report {
 public:
  BlockedReport(ReportTools tools, const ReportConfig& config, std::optional<size_t> limit)
      : tools_(std::move(tools)), config_(config), limit_(limit) {}

  void on_start(const TraceContext& context) override { context_ = &context; }
  void on_thread(const Thread& thread, const Thread* /*parent*/, uint64_t /*time_ns*/) override {
    threads_[thread] = &thread;
  }
  void on_thread_end(const ThreadEnd& end) override {
    threads_.erase(*end.thread);
    samples_.erase(*end.thread);
    calls_.erase_all_of(*end.thread);
  }
  void on_blocked(const Call& call) override { calls_[call].hold(call); }
  void on_call(const Call& call) override { calls_.end(call); }
  void on_abandoned(const Thread& thread) override { calls_.erase(syscall_of(thread)); }
  void on_other_record(const pfx_header& header, Bytes record) override {
    if (header.type == PFX_RECORD_CHILDREN) children_[header.pid] = read_children(record);
    if (header.type == PFX_RECORD_WAITER) facts_[header.tid] = read_waiter(record);
    if (header.type == PFX_RECORD_FIBERS) fibers_.add(header, record);
    if (header.type == PFX_RECORD_SPAN) keep_sample(header, record);
  }

  void on_finish(const TraceEnd& end) override {
    BlockedThreads threads{context_, end.time_ns};
    threads.cycles = cycles();
    threads.fibers = fibers_.take(threads_, tools_.frames);
    threads.unlisted_fibers = fibers_.unlisted();
    for (ThreadWait& wait : joined(end.time_ns)) {
      if (auto* const list = list_for(wait, threads)) list->push_back(std::move(wait));
    }
    std::ranges::stable_sort(threads.waiting, std::greater{}, [](const ThreadWait& wait) {
      return std::pair(wait.facts.deadlocked, wait.waited_ns);
    });
    for (auto& [pid, children] : children_)
      threads.untraced_children.push_back(std::move(children));
    read_waits(threads, tools_.frames);
    if (config_.format == Format::json) {
      write_blocked_json(threads, tools_, config_);
    } else {
      write_blocked_text(threads, tools_, config_, limit_);
    }
    tools_.output.flush();
  }

 private:
  void keep_sample(const pfx_header& header, Bytes record) {
    const Thread* const thread = context_->find_thread(header.tid);
    if (!thread) return;
    if (auto sample = LastSample::of(header, record, *thread))
      samples_[*thread] = std::move(*sample);
  }

  // Says whether the thread ran or waited as the trace ended, where /proc tells of a later moment.
  void apply_sample(ThreadWait& wait, const Waiter& facts) const {
    const LastSample* const sample = samples_.find(*wait.traced);
    if (sample && was_running(facts, *sample, wait.call != nullptr)) {
      wait.sample = sample;
      wait.has_paused = facts.sleeps();
      if (sample->error == 0) wait.call = nullptr;
      wait.facts = {.state = 'R'};
    } else if (facts.is_sampled && wait.call && wait.facts.state == 'R') {
      wait.facts.state = 'S';
    }
  }

  // By thread id.
  std::vector<ThreadWait> joined(uint64_t now_ns) {
    std::map<uint32_t, ThreadWait> waits;
    for (const auto& [tid, facts] : facts_) {
      if (facts.deadlocked) waits[tid].facts = facts;
    }
    for (const auto& [key, traced] : threads_) {
      const Thread& thread = *traced;
      ThreadWait& wait = waits[thread.tid];
      wait.traced = traced;
      const Call* syscall = nullptr;
      for (const auto& [id, held] : calls_.of(thread)) {
        if (held.call.operation == 0) syscall = &held.call;
        if (held.call.state == CallState::detached) wait.operations.push_back(&held.call);
      }
      const auto found = facts_.find(thread.tid);
      if (found != facts_.end()) wait.facts = found->second;
      const bool has_facts = found != facts_.end();
      const bool fits = has_facts && syscall && are_about(wait.facts, *syscall);
      if (syscall && (fits || !wait.facts.deadlocked)) {
        wait.call = syscall;
        wait.waited_ns = waited_ns(*wait.call, now_ns);
        if (!fits) wait.facts = {.state = 'S'};
      } else if (!has_facts) {
        wait.facts.state = '?';
      }
      apply_sample(wait, has_facts ? found->second : Waiter{});
      wait.facts.thread = {thread.pid, thread.tid,
                           has_facts ? found->second.thread.comm : thread.comm};
    }
    std::vector<ThreadWait> list;
    list.reserve(waits.size());
    for (auto& [tid, wait] : waits) list.push_back(std::move(wait));
    return list;
  }

  static std::vector<ThreadWait>* list_for(const ThreadWait& wait, BlockedThreads& threads) {
    const Waiter& facts = wait.facts;
    if (facts.state == 'R') return &threads.running;
    if (facts.state == 'T' || facts.state == 't') return &threads.stopped;
    if (facts.state == 'Z' || facts.state == 'X') return nullptr;
    const bool waits =
        wait.call != nullptr || facts.outside_call || facts.deadlocked || !facts.lock.empty();
    return waits ? &threads.waiting : &threads.others;
  }

  std::vector<std::vector<Party>> cycles() const {
    std::vector<std::vector<Party>> cycles;
    std::set<uint32_t> seen;
    for (auto first = facts_.begin(); first != facts_.end(); ++first) {
      std::vector<Party> cycle;
      auto next = first;
      for (; next != facts_.end() && next->second.next_in_cycle != 0 &&
             seen.insert(next->first).second;
           next = facts_.find(next->second.next_in_cycle)) {
        cycle.push_back(next->second.thread);
      }
      if (!cycle.empty() && next == first) cycles.push_back(std::move(cycle));
    }
    return cycles;
  }

  ReportTools tools_;
  const ReportConfig& config_;
  std::optional<size_t> limit_;
  std::map<uint32_t, UntracedChildren> children_;  // by their parent's pid
  const TraceContext* context_ = nullptr;
  PerThread<const Thread*> threads_;
  CallsInProgress<HeldCall> calls_;
  std::map<uint32_t, Waiter> facts_;
  PerThread<LastSample> samples_;
  FiberGroups fibers_;
};

}  // namespace

std::string_view ThreadWait::stack(const FrameTable& frames) const {
  if (sample != nullptr) return sample->stack;
  return call != nullptr && facts.state != 'R' ? frames.shown_stack(*call) : "";
}

ReportRecipe blocked_report(const ReportConfig& config, std::optional<size_t> limit) {
  CaptureNeeds needs = needs_of_shown_calls(config);
  needs.sources.erase(SourceId::signals);
  needs.command_lines = true;
  needs.container_names = config.format == Format::json;
  return {needs, [&config, limit](const ReportTools& tools) {
            return std::make_unique<BlockedReport>(tools, config, limit);
          }};
}

}  // namespace pfx
