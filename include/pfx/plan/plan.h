/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Capture plans: small programs, compiled from the syscall descriptions at start-up, that tell the
// BPF interpreter which memory and descriptors to copy at a call's entry and at its exit.
//
// Each operation costs a BPF function call, so the common plans should be a single operation.
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

// 64-bit registers. Temporaries start undefined, and keep their values from entry to exit.
enum pfx_register {
  PFX_REG_ARG0 = 0,  // to 5, as in pfx_call; read-only
  PFX_REG_RESULT = 6,
  PFX_REG_ZERO = 7,
  PFX_REG_TEMP0 = 8,
  PFX_REGISTERS = 32,
};

// Below, `address` is r[a] + offset, and `operand` is r[b] + immediate (sign-extended).
// Reading from a null r[a] does nothing; a LOAD then jumps.
enum pfx_opcode {
  PFX_OP_END = 0,
  PFX_OP_COPY,        // min(operand * scale, limit) bytes at address, up to the first fault
  PFX_OP_STRING,      // up to `limit` bytes at address, ending with the first NUL
  PFX_OP_LOAD,        // r[target] = the `scale` bytes at address; jumps on a fault; stores no item
  PFX_OP_DESCRIPTOR,  // describes descriptor (int)r[a]; AT_FDCWD is the working directory
  PFX_OP_REGISTERS,   // stores the user registers; r[target] = the stack pointer
  PFX_OP_STACK,       // as COPY, but stores a STACK item
  PFX_OP_NETLINK,     // r[target] = the NETLINK item that it stores for descriptor (int)r[a], or 0
  PFX_OP_PROCESS_ID,  // describes what has the id (int)r[a]
  PFX_OP_ROOT,        // describes the root folder, as PFX_ROOT_DESCRIPTOR

  // Choosing the file that a wait is charged to (bpf/awaited.h). A SCAN reads what COPY would.
  PFX_OP_BEGIN_CHOICE,
  PFX_OP_SCAN_POLL_LIST,
  PFX_OP_SCAN_DESCRIPTOR_SET,  // of (int)r[target] bits
  PFX_OP_SCAN_EPOLL_EVENTS,    // from the set (int)r[target]
  PFX_OP_EPOLL_SET,            // chooses the only file that the set (int)r[a] watches
  PFX_OP_END_CHOICE,           // describes the file, as PFX_AWAITED_DESCRIPTOR

  PFX_OP_ADD,  // r[target] = r[a] + operand, and so on; all unsigned
  PFX_OP_SUBTRACT,
  PFX_OP_MULTIPLY,
  PFX_OP_AND,
  PFX_OP_SHIFT_RIGHT,
  PFX_OP_MIN,

  PFX_OP_JUMP_EQUAL,  // if r[a] == operand, and so on; all unsigned
  PFX_OP_JUMP_NOT_EQUAL,
  PFX_OP_JUMP_LESS,
  PFX_OP_JUMP_NOT_LESS,
};

// The result of an arithmetic operation, or whether a jump is taken.
static inline __u64 pfx_calculate(__u8 code, __u64 left, __u64 right) {
  switch (code) {
    case PFX_OP_ADD:
      return left + right;
    case PFX_OP_SUBTRACT:
      return left - right;
    case PFX_OP_MULTIPLY:
      return left * right;
    case PFX_OP_AND:
      return left & right;
    case PFX_OP_SHIFT_RIGHT:
      return left >> (right & 63);
    case PFX_OP_MIN:
      return left < right ? left : right;
    case PFX_OP_JUMP_EQUAL:
      return left == right;
    case PFX_OP_JUMP_NOT_EQUAL:
      return left != right;
    case PFX_OP_JUMP_LESS:
      return left < right;
    default:
      return left >= right;
  }
}

enum pfx_op_flags {
  PFX_OP_LAST = 1,        // the plan ends here, unless the operation jumps
  PFX_OP_IF_SUCCESS = 2,  // skipped when the call failed
  PFX_OP_32_BIT = 4,      // r[a] (arithmetic and jumps) and operand are cut to their low 32 bits
  // A COPY takes more than `jump` bytes only of a socket, and as bpf/socket_data.h allows.
  PFX_OP_WITHIN_ALLOWANCE = 8,
};

struct pfx_op {
  __u8 code;
  __u8 flags;
  __u8 target;
  __u8 a;
  __u8 b;
  __u8 reserved;
  __u16 jump;  // index in the whole table
  __s32 offset;
  __s32 immediate;
  __u32 scale;
  __u32 limit;
};

// Operation 0 is END, so a plan that starts there is empty.
#define PFX_MAX_OPS 65536
// A wait's file is chosen from this many ready ones.
#define PFX_MOST_READY_FILES 8
// A plan is abandoned after this many steps; a copy takes one for each KiB.
#define PFX_MAX_STEPS 65536
