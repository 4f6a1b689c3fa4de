#include "pfx/capture/drainer.hpp"

#include <pthread.h>
#include <cstring>

#include "pfx/base/units.hpp"

namespace pfx {
namespace {

constexpr int drain_period_ms = 10;
// A target that shares a CPU with the decoder loses less to many short pauses than to a few long
// ones, in which its clients run out of work.
constexpr int busy_drain_period_ms = 3;
constexpr uint64_t late_after_ns = 15 * millisecond_ns;
constexpr size_t busy_drain_bytes = 8 << 10;
constexpr size_t flood_bytes = 64 << 10;  // in one pass
constexpr size_t batches_of_a_late_taker = 32;
constexpr uint64_t tick_period_ns = 40 * millisecond_ns;
// Leaves room for the record that fills a batch, and for a tick.
constexpr size_t full_batch_bytes = BlockPool::block_bytes - PFX_CHUNK_BYTES;

}  // namespace

Drainer::Drainer(Probes& probes, BlockPool& blocks, std::function<bool()> relieve)
    : probes_(probes),
      blocks_(blocks),
      transport_(probes.transport_maps()),
      // A real-time thread would often preempt such a hook, which other tasks then skip.
      wants_real_time_(!probes.hook_plan().has_preemptible_call_hooks()),
      ring_(blocks.size()),
      last_read_ns_(clock_.now_ns()),
      relief_(std::move(relieve)) {
  tids_.push_back(relief_.tid());
  probes_.set_coarse_time(clock_.now_ns());
  try {
    for (size_t self = 0; self < threads_.size(); self++) start_thread(self);
  } catch (...) {
    abandon();
    throw;
  }
}

void Drainer::start_thread(size_t self) {
  std::promise<pid_t> running;
  std::future<pid_t> tid = running.get_future();
  threads_[self] =
      std::async(std::launch::async, [this, self, running = std::move(running)]() mutable {
        pthread_setname_np(pthread_self(), "pfx-drain");
        const bool has_real_time = wants_real_time_ && give_real_time(gettid());
        const bool has_largest_share = give_largest_share(gettid());
        lacks_priority_ = wants_real_time_ ? !has_real_time : !has_largest_share;
        running.set_value(gettid());
        run(self);
      });
  tids_.push_back(tid.get());
}

void Drainer::abandon() {
  is_abandoned_ = true;
  requests_.raise();
  ended_.raise();
}

size_t Drainer::batches_filled() const {
  const uint64_t taken = taken_;  // first, or it could have passed the other
  return filled_ - taken;
}

bool Drainer::is_taker_late() const { return batches_filled() >= batches_of_a_late_taker; }

Batch Drainer::take() {
  Batch batch = std::exchange(ring_[taken_ % ring_.size()], {});
  taken_++;
  return batch;
}

void Drainer::request_mark() {
  mark_wanted_ = true;
  requests_.raise();
}

void Drainer::request_end() {
  end_wanted_ = true;
  requests_.raise();
}

void Drainer::run(size_t self) {
  for (DutyLimit duty(2); !is_abandoned_ && !has_finished_; duty.rest_if_due()) {
    if (take_turn(self)) {
      on_duty_ = self;
      const int pause_ms = drain(duty);
      is_draining_.clear();
      if (!has_finished_) transport_.wait(requests_, pause_ms);
    } else {
      leave_cpu(cpu_on_duty_);
      ended_.wait(drain_period_ms);
    }
  }
}

bool Drainer::take_turn(size_t self) {
  const bool is_due =
      on_duty_ == self || wants_to_swap_ || clock_.now_ns() > last_read_ns_ + late_after_ns;
  return is_due && !is_draining_.test_and_set();
}

// Returns how many milliseconds may pass before the next time.
int Drainer::drain(DutyLimit& duty) {
  if (has_finished_) return 0;
  if (transport_.answer_doorbell()) news_.raise();
  const bool is_last = end_wanted_;
  probes_.set_coarse_time(clock_.now_ns());
  bytes_of_pass_ = 0;
  bool more = true;
  while (more && has_room()) {
    more = fill(is_last);
    duty.rest_if_due();
  }
  last_read_ns_ = clock_.now_ns();
  taker_share_.end_if_quiet(last_read_ns_);
  // A program that was running at the detach may still be writing, ahead of finished records.
  if (is_last && !more && transport_.reader().caught_up()) {
    has_finished_ = true;
    relief_.dismiss();
    news_.raise();
    ended_.raise();
  }
  cpu_on_duty_ = sched_getcpu();
  // A real-time thread wakes where it last ran, and would preempt a lone busy target there again
  // and again, even while other CPUs are idle.
  wants_to_swap_ =
      bytes_of_pass_ >= busy_drain_bytes && transport_.reader().only_writer() == cpu_on_duty_;
  const bool is_busy = is_last || more || bytes_of_pass_ >= busy_drain_bytes;
  return is_busy ? busy_drain_period_ms : drain_period_ms;
}

bool Drainer::has_room() {
  if (!filling_.block) filling_.block = blocks_.take();
  return filling_.block != nullptr;
}

// Returns whether the block is now full.
bool Drainer::fill(bool is_last) {
  filling_.ends_totals = mark_wanted_.exchange(false);
  const uint64_t now_ns = clock_.now_ns();
  probes_.set_coarse_time(now_ns);
  size_t& used = filling_.bytes_in_block;
  const size_t read =
      transport_.reader().read(filling_.block.get() + used, full_batch_bytes - used, now_ns);
  used += read;
  bytes_of_pass_ += read;
  if (bytes_of_pass_ >= flood_bytes) taker_share_.note_flood(now_ns);
  // Under a flood, a tick after every batch would make the reports flush needlessly often.
  const bool caught_up = read != 0 && used < full_batch_bytes;
  if (caught_up || filling_.ends_totals || now_ns - last_tick_ns_ >= tick_period_ns) {
    const pfx_header tick{.length = sizeof tick, .type = PFX_RECORD_TICK, .time_ns = now_ns};
    std::memcpy(filling_.block.get() + used, &tick, sizeof tick);
    used += sizeof tick;
    last_tick_ns_ = now_ns;
  }
  const bool is_full = used >= full_batch_bytes;
  // While earlier batches wait, small ones would only use up the blocks.
  if (is_full || is_last || filling_.ends_totals || (used != 0 && taken_ == filled_)) {
    ring_[filled_ % ring_.size()] = std::exchange(filling_, {});
    filled_++;
    news_.raise();
    if (is_taker_late()) relief_.call(wants_real_time_);
  }
  return is_full;
}

}  // namespace pfx
