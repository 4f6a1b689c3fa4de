// SPDX-License-Identifier: MIT OR GPL-2.0
// The BPF object that serves every trace.

#define HAS_EXTRAS 1
#include "hooks.h"
