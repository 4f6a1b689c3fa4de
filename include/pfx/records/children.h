/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The rules at the top of wire.h apply.
#pragma once

#include "pfx/records/waiter.h"

// The live children of a traced process that are not traced themselves, as the trace ends.
// Followed by a pfx_party for each of the first few, with the workers before the others.
struct pfx_children {
  struct pfx_header header;
  __u32 count;
  __u32 workers;  // those that are named like their parent or each other
};
