#include "pfx/capture/priority.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <ctime>
#include <sstream>
#include <thread>
#include <utility>

#include "pfx/base/files.hpp"
#include "pfx/base/units.hpp"
#include "pfx/base/usable_cpus.hpp"

namespace pfx {
namespace {

constexpr int least_nice = -20;

bool is_real_time(pid_t tid) {
  const int policy = sched_getscheduler(tid) & ~SCHED_RESET_ON_FORK;
  return policy == SCHED_FIFO || policy == SCHED_RR;
}

// Without CAP_SYS_NICE, it goes as far as RLIMIT_NICE allows. Returns whether it got all the way.
bool set_nice(pid_t tid, int nice) {
  if (setpriority(PRIO_PROCESS, tid, nice) == 0) return true;
  rlimit limit{};
  getrlimit(RLIMIT_NICE, &limit);
  const int least_allowed = 20 - static_cast<int>(std::min<rlim_t>(limit.rlim_cur, 40));
  if (least_allowed < getpriority(PRIO_PROCESS, tid)) setpriority(PRIO_PROCESS, tid, least_allowed);
  return false;
}

// Returns whether the process has such a thread. Another's is left alone.
bool set_nice_within(pid_t process, pid_t tid, int nice) {
  if (tgkill(process, tid, 0) != 0) return false;
  set_nice(tid, nice);
  return true;
}

// On the whole machine, at this instant.
unsigned runnable_threads() {
  std::istringstream fields(read_file("/proc/loadavg").value_or(""));
  std::string average;
  unsigned count = 0;
  fields >> average >> average >> average >> count;
  return count;
}

}  // namespace

bool give_real_time(pid_t tid) {
  const sched_param lowest{.sched_priority = 1};
  return is_real_time(tid) ||
         sched_setscheduler(tid, SCHED_FIFO | SCHED_RESET_ON_FORK, &lowest) == 0;
}

void leave_real_time() {
  const sched_param unused{};
  // Without CAP_SYS_NICE, a call that would clear the flag is refused.
  sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &unused);
}

bool give_largest_share(pid_t tid) { return set_nice(tid, least_nice); }

void wake_without_preempting() {
  const sched_param unused{};
  if (sched_getscheduler(0) == SCHED_OTHER) sched_setscheduler(0, SCHED_BATCH, &unused);
}

void wake_at_once() {
  const sched_param unused{};
  if (sched_getscheduler(0) == SCHED_BATCH) sched_setscheduler(0, SCHED_OTHER, &unused);
}

void leave_cpu(unsigned cpu) {
  cpu_set_t allowed;
  if (sched_getcpu() != static_cast<int>(cpu) ||
      sched_getaffinity(0, sizeof allowed, &allowed) != 0)
    return;
  cpu_set_t others = allowed;
  CPU_CLR(cpu, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0)
    sched_setaffinity(0, sizeof allowed, &allowed);
}

uint64_t thread_cpu_ns() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return static_cast<uint64_t>(used.tv_sec) * second_ns + used.tv_nsec;
}

DutyLimit::DutyLimit(unsigned parts)
    : parts_(parts), began_(std::chrono::steady_clock::now()), cpu_at_start_ns_(thread_cpu_ns()) {}

void DutyLimit::rest_if_due() {
  const uint64_t worked_ns = thread_cpu_ns() - cpu_at_start_ns_;
  if (worked_ns < millisecond_ns) return;
  std::this_thread::sleep_until(began_ + std::chrono::nanoseconds(parts_ * worked_ns));
  began_ = std::chrono::steady_clock::now();
  cpu_at_start_ns_ += worked_ns;
}

FloodShare::FloodShare() : own_nice_(getpriority(PRIO_PROCESS, 0)) {}

void FloodShare::note_flood(uint64_t now_ns) {
  if (until_ns_ == 0 && !set_nice_within(getpid(), tid_, least_nice)) return;
  until_ns_ = now_ns + second_ns;
}

void FloodShare::end_if_quiet(uint64_t now_ns) {
  if (until_ns_ == 0 || now_ns < until_ns_) return;
  set_nice_within(getpid(), tid_, own_nice_);
  until_ns_ = 0;
}

int nice_to_match(unsigned rivals, unsigned cpus) {
  constexpr double weight_of_a_step = 1.25;
  if (rivals <= cpus) return 0;
  const double steps = std::log(1.0 * rivals / cpus) / std::log(weight_of_a_step);
  return std::max(least_nice, -static_cast<int>(steps));
}

unsigned threads_to_match(unsigned rivals, unsigned cpus) {
  constexpr unsigned weight_at_least_nice = 87;  // in ordinary threads
  return std::max(cpus, rivals / weight_at_least_nice);
}

FairShare::FairShare(pid_t helper)
    : helper_(helper), own_nice_(getpriority(PRIO_PROCESS, 0)), threads_(usable_cpus()) {}

void FairShare::follow_load() {
  constexpr unsigned own_threads = 2;  // this one, and the decoder
  const unsigned rivals = std::max(runnable_threads(), own_threads) - own_threads;
  // The count of one instant is often too low, so the share falls only step by step.
  set_boost(std::min(nice_to_match(rivals, usable_cpus()), boost_ + 1));
  threads_ = std::max(threads_to_match(rivals, usable_cpus()), threads_ - 1);
}

bool FairShare::is_outweighed() const { return boost_ == least_nice; }

void FairShare::set_boost(int boost) {
  if (boost_.exchange(boost) == boost) return;
  for (const pid_t process : {getpid(), helper_}) {
    for (const uint32_t id : numbered_entries("/proc/" + std::to_string(process) + "/task")) {
      const auto tid = static_cast<pid_t>(id);
      // The /proc of another pid namespace would list a stranger's threads.
      if (std::ranges::count(left_out_, tid) == 0) set_nice_within(process, tid, own_nice_ + boost);
    }
  }
}

}  // namespace pfx
