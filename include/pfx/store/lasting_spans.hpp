#pragma once

#include <functional>
#include <map>
#include <vector>

#include "pfx/base/bytes.hpp"
#include "pfx/records/wire.h"

namespace pfx::store {

// For a stream that begins in the middle of a trace. A thread that sits in one call has no further
// span until that ends, so this keeps the one that told of the call.
class LastingSpans {
 public:
  // Takes each record from before the beginning.
  void absorb(const pfx_header& header, Bytes record);
  // Writes them as if their calls had begun at `time_ns`.
  void write_at(uint64_t time_ns, const std::function<void(Bytes)>& write) const;

 private:
  std::map<uint32_t, std::vector<std::byte>> by_tid_;
  size_t bytes_ = 0;
};

}  // namespace pfx::store
