#pragma once

#include <cstdint>
#include <unordered_map>
#include <utility>

#include "pfx/base/bytes.hpp"
#include "pfx/records/wire.h"

namespace pfx {

// State for each thread, for the stages that work on records and so come before the tracker has
// given threads their keys. It follows a thread whose id changes at an exec.
template <typename T>
class ByTid {
 public:
  T& operator[](uint32_t tid) { return states_[tid]; }
  const T* find(uint32_t tid) const {
    const auto found = states_.find(tid);
    return found == states_.end() ? nullptr : &found->second;
  }

  // Give it every EXEC and EXIT record. It calls dropped(state) before it forgets a thread.
  template <typename Dropped>
  void follow(const pfx_header& header, Bytes record, Dropped&& dropped) {
    if (header.type != PFX_RECORD_EXEC && header.type != PFX_RECORD_EXIT) return;
    typename States::node_type execing;
    if (header.type == PFX_RECORD_EXEC) {
      execing = states_.extract(load<pfx_thread>(record).related_tid);
    }
    if (const auto ended = states_.extract(header.tid)) dropped(ended.mapped());
    if (!execing) return;
    execing.key() = header.tid;
    states_.insert(std::move(execing));
  }
  void follow(const pfx_header& header, Bytes record) {
    follow(header, record, [](const T&) {});
  }

  auto begin() const { return states_.begin(); }
  auto end() const { return states_.end(); }
  size_t size() const { return states_.size(); }

 private:
  using States = std::unordered_map<uint32_t, T>;

  States states_;
};

}  // namespace pfx
