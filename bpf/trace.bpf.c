// SPDX-License-Identifier: MIT OR GPL-2.0
// The BPF object. Each header holds one job; docs/architecture.md shows how they fit.

#include "calls.h"
#include "lifecycle.h"
#include "signals.h"
#include "sweep.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
