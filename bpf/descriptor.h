/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// What a descriptor refers to at the time of the call.
#pragma once

#include "items.h"

static __always_inline int capture_descriptor(struct thread_state* state, int fd) { return 0; }
