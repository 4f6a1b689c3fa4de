/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The records of io_uring operations. The rules at the top of wire.h apply.
//
// Each is a pfx_call with io_uring_enter's number, and the operation as its subcall. The header
// names the thread that submitted it. Its `sequence` stands for the kernel's request: no two
// operations in flight share one, and the kernel reuses it once the operation is over. A
// completion's entry_ns is the time of the submission, or of a multishot operation's last result.
//
// The arguments hold the fields of the submission entry; syscalls/generator/operations.py names
// them for the descriptions.
//
//   argument  bits 0-31   bits 32-63
//   0         fd          flags (8 bits), opcode (8), ioprio (16)
//   1         addr, or at a completion the address of the buffer that the kernel chose
//   2         len         file_index
//   3         off
//   4         op_flags    buf_index (16), the completion's flags (16)
//   5         addr3, or at a completion the id of the buffer that the kernel chose
#pragma once

#include "pfx/records/wire.h"

// Beside pfx_call_flags.
enum {
  PFX_CALL_URING_MORE = 0x0400,       // further completions follow
  PFX_CALL_URING_OVERFLOW = 0x0800,   // the queue was full, so only user_data tells the operation
  PFX_CALL_URING_NEW_INPUT = 0x1000,  // its data is as of the completion: a link may have filled it
  PFX_CALL_URING_SUBMIT = 0x2000,     // also on the PART records of a submission
  PFX_CALL_URING_COMPLETE = 0x4000,   // and on those of a completion
  // An end for which the kernel posts no completion. It has no items, and its entry_ns is always
  // the time of the submission. Its result is 0 if that is not known.
  PFX_CALL_URING_SILENT = 0x8000,
  PFX_CALL_URING_UNTIMED = 0x0200,  // such an end, which was noticed some time after it happened
  PFX_CALL_URING = PFX_CALL_URING_SUBMIT | PFX_CALL_URING_COMPLETE,
};

enum {
  PFX_URING_ENTER = 426,    // on every ABI
  PFX_URING_UNKNOWN = 126,  // the subcall of an opcode without a description; others are opcode + 1
  PFX_URING_UNSEEN = 127,   // of a completion alone; argument 1 is its user_data
  PFX_URING_SUBCALLS = 128,
  PFX_URING_NO_OPCODE = 255,  // in such a completion, if the kernel did not tell
};

// Any operation that this ring has in flight may end without a record, because the buffer is full.
// The kernel does not count these as lost: the reader does, since only it knows which they were.
struct pfx_uring_loss {
  struct pfx_header header;
  __u32 ring;  // as in PFX_ITEM_URING
  __u32 reserved;
};

// IOSQE_CQE_SKIP_SUCCESS, as it lies in argument 0.
#define PFX_URING_SKIPS_SUCCESS (0x40ULL << 32)
