#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <future>

#include "pfx/base/wakeup.hpp"

namespace pfx {

// A thread that sleeps until it is called to do the urgent work of one that is late.
//
// No nice value prevents such lateness: when the turns of hundreds of busy threads fall due
// together, the scheduler runs them all first, which can take over half a second. So the caller may
// lend it real time until the work is done. It uses at most a quarter of a CPU.
//
// It gets the largest share only when it is called. The scheduler takes a new thread for a busy
// one, so it would starve the traced command from the start, as FloodShare explains.
class Relief {
 public:
  // `work` does one short piece, and returns whether to go on. Returns once the thread runs.
  explicit Relief(std::function<bool()> work);
  Relief(const Relief&) = delete;
  Relief& operator=(const Relief&) = delete;
  ~Relief() { dismiss(); }

  pid_t tid() const { return tid_; }
  // Neither waits. After dismiss(), the thread ends and must not be called.
  void call(bool in_real_time) const;
  void dismiss();

 private:
  void serve() noexcept;

  const std::function<bool()> work_;
  pid_t tid_ = 0;
  Wakeup called_;
  std::atomic<bool> is_dismissed_ = false;
  std::future<void> thread_;
};

}  // namespace pfx
