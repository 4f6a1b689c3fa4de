#pragma once

#include <array>
#include <atomic>
#include <future>
#include <vector>

#include "pfx/base/wakeup.hpp"
#include "pfx/capture/clock.hpp"
#include "pfx/capture/priority.hpp"
#include "pfx/capture/probes.hpp"
#include "pfx/capture/relief.hpp"
#include "pfx/capture/spool.hpp"
#include "pfx/capture/transport.hpp"

namespace pfx {

// Empties the kernel's buffer. It runs in real time, so that no number of busy threads can keep it
// waiting, and therefore does as little as can be: it copies records into the spool's blocks, and
// gives the chunks back. It never allocates or waits for a lock, and it rests at least as long as
// it works. Another thread takes the filled blocks from it, and it calls a Relief if that one
// is late: fresh blocks can take longer to fault in than the hooks take to fill them.
//
// No priority helps on a CPU that a hypervisor has taken away, which can last a tenth of a second
// while the other CPUs fill the buffer. So it has two threads. One is on duty; the other waits on
// another CPU, and takes over when that one is late.
class Drainer {
 public:
  // Returns once it runs. It must be made before the hooks are attached. `relieve` is the work of
  // the Relief. Throws Error.
  Drainer(Probes& probes, BlockPool& blocks, std::function<bool()> relieve);
  Drainer(const Drainer&) = delete;
  Drainer& operator=(const Drainer&) = delete;
  ~Drainer() { abandon(); }

  const std::vector<pid_t>& tids() const { return tids_; }
  // Names the thread that takes the batches, whose priority then follows the flow of calls.
  void set_taker(pid_t tid) { taker_share_.give_to(tid); }
  // Whether the kernel refused it the priority that it asked for.
  bool lacks_priority() const { return lacks_priority_; }

  // Raised when there is a batch to take, or BPF has news.
  const Wakeup& news() const { return news_; }
  size_t batches_filled() const;
  bool is_taker_late() const;
  // The oldest of those. For one thread at a time.
  Batch take();

  // Has it read at once, and end that batch with a tick and `ends_totals`.
  void request_mark();
  // Has it read what is left, and end. Once it has finished, take() gives the last batches.
  void request_end();
  bool has_finished() const { return has_finished_; }

 private:
  void start_thread(size_t self);
  void abandon();
  void run(size_t self);
  bool take_turn(size_t self);
  int drain(DutyLimit& duty);
  bool has_room();
  bool fill(bool is_last);

  const KernelClock clock_;
  Probes& probes_;
  BlockPool& blocks_;
  Transport transport_;
  std::vector<pid_t> tids_;
  const bool wants_real_time_;
  bool lacks_priority_ = false;

  std::vector<Batch> ring_;  // has a place for every block
  std::atomic<uint64_t> taken_ = 0;
  std::atomic<uint64_t> filled_ = 0;

  std::atomic<size_t> on_duty_ = 0;
  std::atomic<uint64_t> last_read_ns_;
  std::atomic<unsigned> cpu_on_duty_ = 0;
  std::atomic<bool> wants_to_swap_ = false;
  std::atomic_flag is_draining_;

  Batch filling_;  // these four belong to the thread that has set is_draining_
  uint64_t last_tick_ns_ = 0;
  size_t bytes_of_pass_ = 0;
  FloodShare taker_share_;

  Wakeup requests_;
  Wakeup news_;
  Wakeup ended_;
  std::atomic<bool> mark_wanted_ = false;
  std::atomic<bool> end_wanted_ = false;
  std::atomic<bool> is_abandoned_ = false;
  std::atomic<bool> has_finished_ = false;
  Relief relief_;
  std::array<std::future<void>, 2> threads_;
};

}  // namespace pfx
