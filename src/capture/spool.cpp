#include "pfx/capture/spool.hpp"

#include <utility>

namespace pfx {

void Spool::push(Batch& batch) {
  {
    std::unique_lock lock(mutex_);
    const size_t bytes = batch.records.capacity();
    changed_.wait(
        lock, [&] { return abandoned_ || queue_.empty() || queued_bytes_ + bytes <= max_bytes_; });
    Batch taken = std::exchange(batch, {});
    if (abandoned_) return;
    queued_bytes_ += bytes;
    queue_.push_back(std::move(taken));
    if (!spares_.empty()) {
      batch.records = std::move(spares_.back());
      spares_.pop_back();
    }
  }
  changed_.notify_all();
}

bool Spool::pop(Batch& batch) {
  constexpr size_t max_spares = 16;
  {
    std::unique_lock lock(mutex_);
    batch.records.clear();
    if (spares_.size() < max_spares) spares_.push_back(std::move(batch.records));
    changed_.wait(lock, [&] { return closed_ || !queue_.empty(); });
    if (queue_.empty()) return false;
    batch = std::move(queue_.front());
    queue_.pop_front();
    queued_bytes_ -= batch.records.capacity();
  }
  changed_.notify_all();
  return true;
}

size_t Spool::size() const {
  const std::lock_guard lock(mutex_);
  return queue_.size();
}

void Spool::close() {
  const std::lock_guard lock(mutex_);
  closed_ = true;
  changed_.notify_all();
}

void Spool::abandon() {
  const std::lock_guard lock(mutex_);
  abandoned_ = true;
  changed_.notify_all();
}

}  // namespace pfx
