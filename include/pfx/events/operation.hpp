#pragma once

#include <compare>
#include <cstdint>

#include "pfx/base/bytes.hpp"
#include "pfx/events/events.hpp"
#include "pfx/records/captured.hpp"
#include "pfx/records/uring.h"

namespace pfx {

// What a program knows an io_uring operation by.
struct OperationTag {
  uint32_t ring = 0;  // tells the rings of a trace apart, and means nothing else
  uint64_t user_data = 0;

  auto operator<=>(const OperationTag&) const = default;  // NOLINT(modernize-use-nullptr)
};

inline OperationTag operation_tag(const Captured& captured) {
  OperationTag tag;
  captured.for_each([&tag](const pfx_item& item, Bytes bytes) {
    if (item.kind == PFX_ITEM_URING) tag = {load<uint32_t>(bytes), item.address};
    return item.kind != PFX_ITEM_URING;
  });
  return tag;
}

// Its first descriptor is then a slot of the ring's own table, and no number of the process's.
inline bool uses_fixed_file(const Call& call) {
  constexpr uint64_t fixed_file_flag = uint64_t{1} << 32;  // IOSQE_FIXED_FILE
  return call.operation != 0 && (call.args[0] & fixed_file_flag) != 0;
}

// Whether the call has done its work or failed. That also holds for an operation that has ended
// without a completion, as it asked to. Its `result` is then the kernel's, or 0 if that is unknown.
inline bool has_outcome(const Call& call) {
  return call.state == CallState::returned ||
         (call.state == CallState::no_return && call.operation != 0 &&
          (call.args[0] & PFX_URING_SKIPS_SUCCESS) != 0);
}

}  // namespace pfx
