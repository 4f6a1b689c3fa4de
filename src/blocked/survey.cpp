#include "pfx/blocked/survey.hpp"

#include <algorithm>
#include <chrono>
#include <deque>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <utility>

#include "pfx/base/error.hpp"
#include "pfx/base/files.hpp"
#include "pfx/blocked/causes.hpp"
#include "pfx/blocked/deadlocks.hpp"
#include "pfx/blocked/runtime_locks.hpp"
#include "pfx/blocked/waiter.hpp"
#include "pfx/capture/priority.hpp"
#include "pfx/syscalls/catalog.hpp"

namespace pfx {
namespace {

using namespace std::chrono_literals;
using Tids = std::set<uint32_t>;

constexpr auto longest_stall = 750ms;
constexpr auto longest_survey = 10s;
constexpr size_t most_untraced_threads = 10'000;
// In the graph of waits, a thread goes by its id. It needs each of its obstacles removed, by any
// one of some threads or processes.
constexpr uint64_t process_bit = uint64_t{1} << 32;
constexpr uint64_t obstacle_bit = uint64_t{1} << 33;

bool is_thread(uint64_t node) { return node < process_bit; }

Abi abi_of(const pfx_census_thread& thread, const SleepingCall& call) {
  const pfx_gate gate = thread.is_in_compat_call                   ? PFX_GATE_COMPAT
                        : (call.number & PFX_X32_SYSCALL_BIT) != 0 ? PFX_GATE_X32
                                                                   : PFX_GATE_NATIVE;
  return abi_of_call(elf_machine(host_abi()), gate).value_or(host_abi());
}

// What the surveying thread shares with the one that waits for it.
struct Findings {
  explicit Findings(LockWaits waits) : lock_waits(std::move(waits)) {}

  // Gives the answer to `use` while no other thread has it.
  auto with_answer(const auto& use) {
    const std::lock_guard lock(mutex);
    return use(answer);
  }
  void put(const Waiter& waiter) {
    with_answer([&](SurveyAnswer& found) { found.waiters[waiter.thread.tid] = waiter; });
  }

  const LockWaits lock_waits;  // from just before the survey
  Progress progress = 0;
  std::mutex mutex;
  SurveyAnswer answer;
  // By waiter: the holder that a census lacked. Only the surveying thread uses it.
  std::map<uint32_t, uint32_t> missing_holders;
};

// One look at the threads, and at those that they wait for.
//
// A cause counts only if its thread slept from before the first cause was read until after the
// last. All the causes of threads that were there from the start then held at one instant. Waits
// for a runtime's locks are the exception; see RuntimeLocks::recheck().
class Round {
 public:
  // It looks at `tids` and the threads that they lead to.
  Round(const Tids& tids, const Tids& traced, CensusTaker& census_taker, Findings& findings)
      : traced_(traced), findings_(findings), tasks_(census_taker, findings.progress) {
    for (const uint32_t tid : tids) add(tid);
    census_ = census_taker.take(findings.progress);
    tasks_.index(census_);
    OpenFiles files(census_, tasks_, findings.progress);
    for (; !pending_.empty(); pending_.pop_front())
      find_cause(waiters_.at(pending_.front()), files);
    drop_obstacles_with_unseen_holders(files);
    for (auto& [tid, waiter] : waiters_) drop_cause_if_moved(waiter);
  }

  std::vector<Deadlock> deadlocks() const { return find_deadlocks(graph_); }

  void publish(const Deadlock& deadlock) {
    std::vector<uint64_t> cycle = deadlock.cycle;
    std::erase_if(cycle, std::not_fn(is_thread));
    for (size_t i = 0; i < cycle.size(); i++) {
      waiters_.at(cycle[i]).next_in_cycle = cycle[(i + 1) % cycle.size()];
    }
    findings_.with_answer([&](SurveyAnswer& answer) {
      Tids& members = answer.deadlocks.emplace_back();
      for (const uint64_t node : deadlock.members) {
        if (!is_thread(node)) continue;
        members.insert(node);
        (answer.waiters[node] = waiters_.at(node)).deadlocked = true;
      }
    });
  }

 private:
  void publish_if_traced(const Waiter& waiter) {
    if (traced_.contains(waiter.thread.tid)) findings_.put(waiter);
  }

  void add(uint32_t tid) {
    if (waiters_.contains(tid) || waiters_.size() >= traced_.size() + most_untraced_threads) return;
    const TaskStatus* const status = tasks_.status(tid);
    if (status == nullptr) return;
    Waiter& waiter = waiters_[tid] = {.thread = status->party, .state = status->state};
    if (waiter.sleeps()) {
      const std::string place = read_file(task_path(tid, "wchan")).value_or("0");
      if (place != "0") waiter.wait_in = place.substr(0, place.find('.'));
    }
    if (waiter.sleeps() || waiter.state == 'R') pending_.push_back(tid);
    publish_if_traced(waiter);
  }

  void find_cause(Waiter& waiter, OpenFiles& files) {
    const uint32_t tid = waiter.thread.tid;
    const TaskStatus& status = *tasks_.status(tid);
    std::optional<SleepingCall> call = waiter.sleeps() ? read_sleeping_call(tid) : std::nullopt;
    const bool waits_in_runtime = take_lock_wait(waiter, call);
    if (!call) return publish_if_traced(waiter);
    waiter.in_call = call->number >= 0;
    waiter.outside_call = !waiter.in_call;
    waiter.number = static_cast<uint32_t>(call->number);
    if (const pfx_census_thread* const thread = waiter.in_call ? tasks_.thread(tid) : nullptr) {
      const Abi abi = abi_of(*thread, *call);
      if (pointer_size(abi) == 4) {
        for (uint64_t& argument : call->args) argument = static_cast<uint32_t>(argument);
      }
      NameBuffer buffer;
      waiter.call_name = syscall_name(abi, waiter.number, 0, buffer);
      waiter.first_argument = call->args[0];
      if (!waits_in_runtime)
        take_cause(waiter, cause_of({status, *thread, *call, abi, tasks_, files}));
    }
    publish_if_traced(waiter);
  }

  // Returns whether a runtime has named the thread's holder.
  bool take_lock_wait(Waiter& waiter, const std::optional<SleepingCall>& call) {
    const pfx_census_thread* const thread = tasks_.thread(waiter.thread.tid);
    if (thread == nullptr) return false;
    const auto found = findings_.lock_waits.find({thread->pid, thread->inner_tid});
    if (found == findings_.lock_waits.end()) return false;
    const auto& namesakes = tasks_.threads_with_inner_id(found->second.owner);
    const auto owner = std::ranges::find(namesakes, thread->pid, &pfx_census_thread::pid);
    if (owner == namesakes.end()) return false;
    findings_.with_answer([&](SurveyAnswer& answer) {
      answer.lock_waiters[thread->tid] = {found->first,
                                          call ? std::optional(call->stack_pointer) : std::nullopt};
    });
    if (!waiter.sleeps()) waiter.state = 'S';  // it has only woken to look at the lock
    waiter.lock = found->second.lock;
    const Tids holder{(*owner)->tid};
    take_cause(waiter,
               {.relation = PFX_RELATION_MUTEX_HOLDER, .ids = holder, .obstacles = {{holder}}});
    return true;
  }

  void take_cause(Waiter& waiter, Cause cause) {
    for (const uint64_t file : cause.held_files) references_of_calls_[file]++;
    waiter.watched = std::move(cause.watched);
    waiter.unlisted_descriptors = cause.unlisted_descriptors;
    if (cause.ids.empty()) return;
    // It may have begun after this round's census, so the next round must miss it too.
    if (const uint32_t id = *cause.ids.begin();
        cause.relation == PFX_RELATION_EXITED_HOLDER &&
        std::exchange(findings_.missing_holders[waiter.thread.tid], id) != id) {
      return;
    }
    waiter.relation = cause.relation;
    waiter.is_unaccepted = cause.is_unaccepted;
    waiter.parties = cause.relation == PFX_RELATION_EXITED_HOLDER
                         ? std::vector<Party>{{.tid = *cause.ids.begin()}}
                         : parties_of(cause.ids, tasks_);
    waiter.unlisted_parties = cause.ids.size() - std::min(cause.ids.size(), Waiter::most_listed);
    Dependence& wait = graph_[waiter.thread.tid] = {.needs_all = true};
    for (const Obstacle& obstacle : cause.obstacles) wait.helpers.push_back(add(obstacle));
  }

  // These two return the node.
  uint64_t add(const Obstacle& obstacle) {
    const auto [place, is_new] = obstacles_.try_emplace(obstacle, obstacles_.size() | obstacle_bit);
    if (!is_new) return place->second;
    std::vector<uint64_t>& helpers = graph_[place->second].helpers;
    for (const uint32_t tid : obstacle.tids) {
      helpers.push_back(tid);
      add(tid);
    }
    for (const uint32_t pid : obstacle.pids) helpers.push_back(add_process(pid));
    return place->second;
  }

  // Any of a process's threads may unlock its file, or write to its pipe. So may the handler of a
  // timer, or an operation of io_uring, while all of them are stuck.
  uint64_t add_process(uint32_t pid) {
    const auto [place, is_new] = graph_.try_emplace(pid | process_bit);
    if (!is_new) return place->first;
    const std::vector<uint32_t>& tids = tasks_.live_threads_of(pid);
    const auto may_use_io_uring = [this](uint32_t tid) {
      return tasks_.thread(tid) == nullptr || tasks_.thread(tid)->has_io_uring;
    };
    if (std::ranges::none_of(tids, may_use_io_uring) && !tasks_.has_handled_timer(pid)) {
      place->second.helpers.assign(tids.begin(), tids.end());
      for (const uint32_t tid : tids) add(tid);
    }
    return place->first;
  }

  // A reference that nothing in sight explains may be a descriptor on its way through a socket, or
  // one in a process outside the tracer's pid namespace.
  void drop_obstacles_with_unseen_holders(OpenFiles& files) {
    const auto has_unseen_holder = [&](uint64_t file) {
      const int64_t unexplained = files.other_references(file) - references_of_calls_[file];
      return unexplained > 0 && unexplained > files.mappings_of(file);
    };
    for (const auto& [obstacle, node] : obstacles_) {
      if (std::ranges::any_of(obstacle.files, has_unseen_holder)) graph_.erase(node);
    }
  }

  void drop_cause_if_moved(Waiter& waiter) {
    if (waiter.relation == PFX_RELATION_NONE && waiter.watched.empty()) return;
    if (!waiter.lock.empty()) return;
    const TaskStatus& before = *tasks_.status(waiter.thread.tid);
    const std::optional<TaskStatus> now = read_status(waiter.thread.tid);
    if (now && now->state == before.state && now->switches == before.switches) return;
    graph_.erase(waiter.thread.tid);
    waiter = {.thread = waiter.thread, .state = waiter.state};
    publish_if_traced(waiter);
  }

  const Tids& traced_;
  Findings& findings_;
  Census census_;
  Tasks tasks_;
  std::map<Obstacle, uint64_t> obstacles_;
  std::map<uint64_t, int64_t> references_of_calls_;  // by open file description
  std::map<uint32_t, Waiter> waiters_;
  std::deque<uint32_t> pending_;
  WaitGraph graph_;
};

// The first round comes upon some threads late, so a second must confirm its deadlocks.
void survey(const Tids& traced, CensusTaker& census_taker, Findings& findings) {
  Tids suspects;
  for (const Deadlock& deadlock : Round(traced, traced, census_taker, findings).deadlocks()) {
    for (const uint64_t node : deadlock.members) {
      if (is_thread(node)) suspects.insert(node);
    }
  }
  for (const auto& [waiter, holder] : findings.missing_holders) suspects.insert(waiter);
  if (suspects.empty()) return;
  const auto is_newcomer = [&](uint64_t node) {
    return is_thread(node) && !suspects.contains(node);
  };
  Round second(suspects, traced, census_taker, findings);
  for (const Deadlock& deadlock : second.deadlocks()) {
    if (std::ranges::none_of(deadlock.members, is_newcomer)) second.publish(deadlock);
  }
}

// Returns false if it gave up.
bool await(std::future<void>& done, const Progress& progress) {
  const auto deadline = std::chrono::steady_clock::now() + longest_survey;
  for (uint64_t steps = progress; done.wait_for(longest_stall) != std::future_status::ready;) {
    if (progress == steps || std::chrono::steady_clock::now() > deadline) return false;
    steps = progress;
  }
  done.get();
  return true;
}

}  // namespace

void Surveyor::add_facts(const pfx_header& header, Bytes /*record*/,
                         std::vector<std::byte>& added) {
  if (header.type != PFX_RECORD_END) return;
  if (!proc_is_own()) {
    return notify(
        "--blocked cannot name holders or find deadlocks, because /proc is of another pid "
        "namespace; mount this one's, as `unshare --mount-proc` does");
  }
  Tids traced;
  for (const Thread* thread : threads_.all_threads()) traced.insert(thread->tid);
  // Locks are read in many short requests to the file server. To wait for a turn on a busy CPU
  // after each would let a garbage collector move every object during every reading.
  wake_at_once();
  RuntimeLocks locks(resolver_, threads_);
  const auto findings = std::make_shared<Findings>(locks.first_waits());
  std::packaged_task<void()> task(
      [traced, taker = census_taker_, findings] { survey(traced, *taker, *findings); });
  std::future<void> done = task.get_future();
  std::thread(std::move(task)).detach();
  if (!await(done, findings->progress)) {
    notify("some holders and deadlocks may be missing, because /proc did not answer in time");
  }
  SurveyAnswer answer = findings->with_answer([](const SurveyAnswer& found) { return found; });
  locks.recheck(answer);
  for (const auto& [tid, waiter] : answer.waiters) append_waiter(added, waiter, header.time_ns);
}

}  // namespace pfx
