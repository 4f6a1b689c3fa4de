// How the tracer's own threads get the CPU that they need among a target's busy ones.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <vector>

namespace pfx {

// Returns whether that thread now runs ahead of every ordinary one.
bool give_real_time(pid_t tid);
// Gives it as large a share of a CPU as an ordinary thread is allowed. Returns whether that is the
// largest there is.
bool give_largest_share(pid_t tid);

// These change the calling thread alone.

void leave_real_time();
// Keeps it from pushing another thread off its CPU on waking.
void wake_without_preempting();
// Undoes that.
void wake_at_once();
// Moves it to another of the CPUs that it may use, if it is on this one.
void leave_cpu(unsigned cpu);

uint64_t thread_cpu_ns();

// Holds the calling thread to one of `parts` of a CPU, since nothing else limits a real-time one.
// It must call rest_if_due() after every short piece of work.
class DutyLimit {
 public:
  explicit DutyLimit(unsigned parts);
  void rest_if_due();

 private:
  const unsigned parts_;
  std::chrono::steady_clock::time_point began_;
  uint64_t cpu_at_start_ns_;
};

// Gives another thread the largest share, but only during a flood of calls. The weight of a session
// or cgroup is split among the CPUs by that of its threads, so a heavy one that merely wakes often
// would starve the traced command on another CPU.
class FloodShare {
 public:
  FloodShare();

  // May be called from any thread; the others from one at a time.
  void give_to(pid_t tid) { tid_ = tid; }
  void note_flood(uint64_t now_ns);
  void end_if_quiet(uint64_t now_ns);

 private:
  const int own_nice_;
  std::atomic<pid_t> tid_ = 0;
  uint64_t until_ns_ = 0;  // 0 while it is not raised
};

// The nice value, from -20 to 0, at which one thread weighs as much as its CPU's part of `rivals`.
int nice_to_match(unsigned rivals, unsigned cpus);
// How many such threads weigh as much as all the rivals: more than `cpus` once -20 is too little.
unsigned threads_to_match(unsigned rivals, unsigned cpus);

struct CpuShare {
  unsigned threads = 1;     // how many may work at once
  bool is_crowded = false;  // each of them may have to wait long for a CPU
};

// The scheduler shares a CPU by threads, so a target with hundreds of busy ones would leave the
// decoder almost nothing. This gives each thread of the tracer up to half of a CPU, by lowering its
// nice value as the machine gets more crowded. Threads that were started meanwhile inherit that,
// and so would a process: start none while it is raised.
class FairShare {
 public:
  // `helper` is a process that the tracer waits for, or 0.
  explicit FairShare(pid_t helper = 0);
  FairShare(const FairShare&) = delete;
  FairShare& operator=(const FairShare&) = delete;
  ~FairShare() { set_boost(0); }

  // For a thread that has a priority of its own.
  void leave_out(pid_t tid) { left_out_.push_back(tid); }
  void follow_load();
  bool is_raised() const { return boost_ != 0; }
  // Whether even the least nice value gives one thread less than its share.
  bool is_outweighed() const;
  // May be called from any thread.
  CpuShare current() const { return {threads_, is_raised()}; }

 private:
  void set_boost(int boost);

  const pid_t helper_;
  const int own_nice_;
  std::vector<pid_t> left_out_;
  std::atomic<int> boost_ = 0;
  std::atomic<unsigned> threads_;
};

}  // namespace pfx
