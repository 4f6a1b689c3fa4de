#pragma once

#include <functional>
#include <span>

#include "pfx/capture/control.h"
#include "pfx/capture/residency.h"

namespace pfx {

// Runs the sweep for blocked calls, which reads only those pages of a target that are resident.
//
// `walk` leaves its questions in `regions` and postpones the calls that they are about.
// They are answered from /proc/TID/pagemap, and the walk is repeated, once for each level of
// pointers. Memory that cannot be vouched for is not read, and so prints as its address.
void sweep_resident_pages(std::span<pfx_region> regions, pfx_status& status,
                          const std::function<void()>& walk);

}  // namespace pfx
