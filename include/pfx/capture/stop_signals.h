/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The table in which BPF notes the signals that ask the tracer or its command to stop.
#pragma once

#include "pfx/records/wire.h"

enum { PFX_SIGNALLED_TRACER, PFX_SIGNALLED_COMMAND, PFX_SIGNALLED_PROCESSES };

// SIGHUP, SIGINT, SIGQUIT and SIGTERM; signal N is bit N.
enum { PFX_STOP_SIGNALS = 1 << 1 | 1 << 2 | 1 << 3 | 1 << 15, PFX_STOP_SIGNALS_END = 16 };

struct pfx_signalled {
  __u64 pid;                            // set by user space
  __u64 sent_ns[PFX_STOP_SIGNALS_END];  // when each signal was last sent to it
};
