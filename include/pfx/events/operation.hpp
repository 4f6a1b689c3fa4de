#pragma once

#include <compare>
#include <cstdint>

#include "pfx/base/bytes.hpp"
#include "pfx/records/captured.hpp"
#include "pfx/records/uring.h"

namespace pfx {

// What a program knows an io_uring operation by.
struct OperationTag {
  uint32_t ring = 0;  // tells the rings of a trace apart, and means nothing else
  uint64_t user_data = 0;

  auto operator<=>(const OperationTag&) const = default;
};

inline OperationTag operation_tag(const Captured& captured) {
  OperationTag tag;
  captured.for_each([&tag](const pfx_item& item, Bytes bytes) {
    if (item.kind == PFX_ITEM_URING) tag = {load<uint32_t>(bytes), item.address};
    return item.kind != PFX_ITEM_URING;
  });
  return tag;
}

}  // namespace pfx
