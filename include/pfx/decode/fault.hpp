#pragma once

#include "pfx/decode/descriptor.hpp"
#include "pfx/events/events.hpp"
#include "pfx/records/faults.h"

namespace pfx {

// The path of the file that a major fault has read, in `buffer`. Empty if none is known.
inline std::string_view faulted_file(const Call& fault, PathBuffer& buffer) {
  const auto target =
      DescriptorTarget::of({.number = PFX_MAPPED_DESCRIPTOR, .captured = &fault.captured});
  return target ? target->path(buffer) : "";
}

}  // namespace pfx
