#pragma once

#include <functional>

#include "pfx/capture/control.h"

namespace pfx {

// Runs the sweep for blocked calls, which reads only those pages of a target that are resident.
//
// `walk` leaves its questions in the map `regions_fd` and postpones the calls that they are about.
// They are answered from /proc/TID/pagemap, and the walk is repeated, once for each level of
// pointers. Memory that cannot be vouched for is not read, and so prints as its address.
void sweep_resident_pages(int regions_fd, pfx_status& status, const std::function<void()>& walk);

}  // namespace pfx
