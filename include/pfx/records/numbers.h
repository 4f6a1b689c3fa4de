/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The number of every type of record and kind of item. A number is never reused.
#pragma once

// A new type also needs a place in layout.hpp, which says whom it is about.
enum pfx_record_type {
  // Written by the kernel.
  PFX_RECORD_CALL = 1,             // pfx_call: a call that has ended
  PFX_RECORD_ENTRY = 2,            // pfx_call: a call in progress; its CALL repeats the items
  PFX_RECORD_PART = 3,             // pfx_call: items that did not fit in the call's last record
  PFX_RECORD_REJECTED = 4,         // pfx_call: a filter on the result dropped a call begun above
  PFX_RECORD_THREAD = 5,           // pfx_thread: a thread entered the trace, was renamed or moved
  PFX_RECORD_EXEC = 6,             // pfx_thread
  PFX_RECORD_EXIT = 7,             // pfx_exit
  PFX_RECORD_SIGNAL = 8,           // pfx_signal
  PFX_RECORD_SUMMARY_ROW = 9,      // pfx_summary_row
  PFX_RECORD_SPAN = 10,            // pfx_call, with a SPAN item
  PFX_RECORD_COMMAND = 16,         // pfx_command; user space writes some too
  PFX_RECORD_URING_SUBMIT = 19,    // pfx_call, with the inputs
  PFX_RECORD_URING_COMPLETE = 20,  // pfx_call, with the outputs
  PFX_RECORD_URING_LOSS = 21,      // pfx_uring_loss
  PFX_RECORD_MAPPING = 64,         // pfx_mapping; this and the next two never reach a recording
  PFX_RECORD_FILE_START = 65,      // pfx_file_start
  PFX_RECORD_RUNTIME_DATA = 66,    // pfx_python_memory
  PFX_RECORD_SENT_SIGNAL = 80,     // pfx_sent_signal
  PFX_RECORD_ERROR_OUTPUT = 81,    // pfx_error_output
  PFX_RECORD_FINDING = 82,         // pfx_finding; user space writes most

  // Written by user space.
  PFX_RECORD_START = 32,           // pfx_start: always first
  PFX_RECORD_IDENTITY = 33,        // pfx_identity
  PFX_RECORD_INTERFACE = 34,       // pfx_name: a network interface, by index
  PFX_RECORD_CONTAINER = 35,       // pfx_name: a container, by cgroup id
  PFX_RECORD_TICK = 36,            // pfx_header alone: time has passed
  PFX_RECORD_END = 37,             // pfx_end
  PFX_RECORD_CLOCK = 38,           // pfx_clock
  PFX_RECORD_ROWS_COLLECTED = 39,  // pfx_header alone: no thread that has ended has rows pending
  PFX_RECORD_WAITER = 40,          // pfx_waiter
  PFX_RECORD_FIBERS = 41,          // pfx_fibers
  PFX_RECORD_CHILDREN = 44,        // pfx_children
  PFX_RECORD_CPU_TIME = 45,        // pfx_cpu_time: of a process that outlives the trace
  PFX_RECORD_NODE = 51,            // pfx_node
  PFX_RECORD_FRAME = 72,           // pfx_frame: once, before the first call that refers to it
  PFX_RECORD_LISTING = 73,         // pfx_listing: likewise
};

enum pfx_item_kind {
  // Written by the kernel.
  PFX_ITEM_MEMORY = 1,      // the bytes at a user address; a string includes its NUL
  PFX_ITEM_FAULT = 2,       // a user address that could not be read; no bytes
  PFX_ITEM_REGISTERS = 3,   // the host's user pt_regs
  PFX_ITEM_STACK = 4,       // the bytes at a user address, for unwinding
  PFX_ITEM_DESCRIPTOR = 5,  // what the descriptor numbered `address` was
  PFX_ITEM_NETLINK = 6,     // that descriptor was a netlink socket
  PFX_ITEM_PROCESS_ID = 7,  // pfx_process_id
  PFX_ITEM_NAMESPACES = 8,  // pfx_namespaces
  // These two are at the exit of a call that left the CPU. A call without them ran throughout.
  PFX_ITEM_OFF_CPU = 9,        // pfx_off_cpu
  PFX_ITEM_KERNEL_STACK = 10,  // return addresses at its longest sleep, innermost first
  PFX_ITEM_ASLEEP_FOR = 11,    // of a call found asleep: 64 bits, the ns since its thread last ran
  PFX_ITEM_SPAN = 13,          // pfx_span
  PFX_ITEM_URING = 16,         // `address` is user_data; holds a 32-bit number for the ring
  PFX_ITEM_NEW_BLOCK = 17,     // as PFX_ITEM_STACK; the reader keeps it (stack_blocks.h)
  PFX_ITEM_SAME_BLOCK = 18,    // holds the hash of the block that the reader has kept
  // For runtimes. Like the stack, these never reach a recording.
  PFX_ITEM_SLEEPER = 19,        // pfx_sleeper
  PFX_ITEM_PYTHON_FRAMES = 20,  // pfx_python_frame, innermost first
  // At the exit of a call that failed (failures.h).
  PFX_ITEM_FAILURE = 32,      // pfx_failure
  PFX_ITEM_CREDENTIALS = 33,  // pfx_credentials
  PFX_ITEM_PATH_STEP = 34,    // pfx_path_step; `address` tells which of the call's paths

  // Written by user space.
  PFX_ITEM_FRAMES = 64,   // 32-bit frame ids, innermost first; replaces the STACK items
  PFX_ITEM_NAME = 65,     // the name of the variable or function at `address`
  PFX_ITEM_WAIT_IN = 66,  // replaces KERNEL_STACK: a function's name, padded with NULs
  // Only in a WAITER record.
  PFX_ITEM_CALL_NAME = 12,
  PFX_ITEM_PARTY = 67,    // pfx_party: of the WATCHED item before it, or else of the waiter
  PFX_ITEM_LOCK = 69,     // describes the lock of a runtime that it waits for
  PFX_ITEM_WATCHED = 68,  // the label of the descriptor numbered `address`
};
