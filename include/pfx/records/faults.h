/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Major page faults, which are shown as calls. The rules at the top of wire.h apply.
//
// A fault is a CALL record, after any PARTs, or the call of a span. It may happen in the middle of
// a syscall, so its `sequence` is not one of the thread's, and only tells its PARTs from others.
//
//   argument  0: the address   1: a pfx_fault_memory   2: the offset in the file
#pragma once

#include "pfx/records/wire.h"

// Beside pfx_call_flags; on the CALL and its PARTs.
enum { PFX_CALL_OF_FAULT = 0x0100 };

// A program can pass this number too, but never with a subcall.
#define PFX_FAULT_NUMBER 0xffffffffU
enum { PFX_FAULT_SUBCALL = 1 };

enum pfx_fault_memory { PFX_MEMORY_ANONYMOUS = 0, PFX_MEMORY_FILE = 1, PFX_MEMORY_UNKNOWN = 2 };

// The number under which a DESCRIPTOR item gives the mapped file. No process has so many open.
enum { PFX_MAPPED_DESCRIPTOR = 0x7fffffff };
