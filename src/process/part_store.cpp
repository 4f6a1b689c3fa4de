#include "pfx/process/part_store.hpp"

#include <utility>

namespace pfx {
namespace {

constexpr size_t max_spares = 8;
constexpr size_t largest_spare_bytes = 2 << 20;
// A call may always hold this much, so that a few huge calls do not cut all the ordinary ones.
constexpr size_t assured_bytes = 16 << 10;

}  // namespace

void Parts::add(Bytes items) {
  if (!std::exchange(in_use_, true) && !store_.spares_.empty()) {
    items_ = std::move(store_.spares_.back());
    store_.spares_.pop_back();
  }
  const size_t before = items_.size();
  overflowed_ |= before >= assured_bytes && store_.held_bytes_ >= store_.limit_bytes_;
  if (overflowed_) return;
  items_.append(Captured(items));
  store_.held_bytes_ += items_.size() - before;
}

void Parts::release() {
  ItemBuffer used = std::exchange(items_, {});
  store_.held_bytes_ -= used.size();
  in_use_ = overflowed_ = false;
  if (used.size() > largest_spare_bytes || store_.spares_.size() == max_spares) return;
  used.clear();
  store_.spares_.push_back(std::move(used));
}

}  // namespace pfx
