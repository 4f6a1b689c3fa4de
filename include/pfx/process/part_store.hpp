#pragma once

#include <cstddef>
#include <vector>

#include "pfx/records/captured.hpp"

namespace pfx {

// The memory for the items that reach user space ahead of their call, shared by all threads. A
// thread holds a buffer only while such a call is in progress, and a few are kept for reuse.
class PartStore {
 public:
  static constexpr size_t default_limit_bytes = 256 << 20;

  explicit PartStore(size_t limit_bytes = default_limit_bytes) : limit_bytes_(limit_bytes) {}

 private:
  friend class Parts;

  size_t limit_bytes_;
  size_t held_bytes_ = 0;
  std::vector<ItemBuffer> spares_;
};

// The items gathered so far for one thread's call.
class Parts {
 public:
  explicit Parts(PartStore& store) : store_(store) {}
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;
  ~Parts() { store_.held_bytes_ -= items_.size(); }

  void add(Bytes items);
  void clear() {
    if (!empty()) release();
  }
  bool empty() const { return !in_use_; }
  // Whether some items were dropped, because the store was full.
  bool overflowed() const { return overflowed_; }
  Captured view() const { return items_.view(); }

 private:
  void release();

  PartStore& store_;
  ItemBuffer items_;
  bool in_use_ = false;
  bool overflowed_ = false;
};

}  // namespace pfx
