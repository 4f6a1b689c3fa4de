/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// All of the programs. Each header holds one job; docs/architecture.md shows how they fit.
#pragma once

#include "calls.h"
#include "fault_spans.h"
#include "faults.h"
#include "lifecycle.h"
#include "samples.h"
#include "signals.h"
#include "sweep.h"
#include "uring.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
