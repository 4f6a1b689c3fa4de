/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The facts that explain a failed call or a death. The rules at the top of wire.h apply.
#pragma once

#include "wire.h"

// The number under which a DESCRIPTOR item gives the mount that a failed call was about.
enum { PFX_MOUNT_DESCRIPTOR = -0x7ffffff0 };

// Every failed syscall has one, unless it failed with EAGAIN.
struct pfx_failure {
  __u32 refused_by_seccomp;
  __u32 descriptor_limit;  // 0 unless the process has reached it
  __u32 mount_namespace;   // inode numbers
  __u32 network_namespace;
};

#define PFX_MOST_ID_RANGES 5
#define PFX_MOST_GROUPS 200

// The ids that a user namespace maps. If it has more ranges than fit, none is given.
struct pfx_id_map {
  __u32 count;
  struct pfx_id_range {
    __u32 first_inside;
    __u32 first;
    __u32 count;
  } ranges[PFX_MOST_ID_RANGES];
};

// Of a call that failed with EACCES or EPERM. All ids here and in a step are the host's.
// Followed by the first PFX_MOST_GROUPS supplementary groups, of 32 bits each.
struct pfx_credentials {
  __u32 uid;  // these two are what files are accessed with
  __u32 gid;
  __u32 real_uid;
  __u32 real_gid;
  __u32 capabilities;  // the first 32 effective ones
  __u32 group_count;
  struct pfx_id_map uids;
  struct pfx_id_map gids;
};

// A failed call's path is followed again through the kernel's cache of names, with one item for
// each step. Without one of the last three kinds, it could not be followed to its end.
enum pfx_step_kind {
  PFX_STEP_BASE = 0,    // a relative path begins
  PFX_STEP_ROOT = 1,    // an absolute path or link begins
  PFX_STEP_PARENT = 2,  // ".."
  PFX_STEP_NAME = 3,    // after a symbolic link, the steps go on from the folder that holds it
  // These have no inode.
  PFX_STEP_ABSENT = 4,    // the cache knows that there is no such name
  PFX_STEP_UNCACHED = 5,  // the cache lacks the name
  PFX_STEP_END = 6,
};

enum pfx_step_flags {
  PFX_STEP_IS_LAST = 1,  // no name follows it
  PFX_STEP_MAY_HAVE_ACL = 2,
  PFX_STEP_HAS_OWN_RULES = 4,   // its file system has its own function to check permissions
  PFX_STEP_HAS_MAPPED_IDS = 8,  // the mount gives it another owner
  PFX_STEP_READ_ONLY = 16,
  PFX_STEP_NO_EXEC = 32,
  PFX_STEP_LACKS_CACHE = 64,  // the kernel's cache of names is not as expected, so none follows
};

// Followed by the name, if it has one.
struct pfx_path_step {
  __u64 inode;
  __u64 size;
  __u32 uid;
  __u32 gid;
  __u32 filesystem;
  __u16 mode;
  __u8 kind;
  __u8 flags;
};

enum pfx_sent_signal_flags {
  PFX_SENT_BY_PROCESS = 1,  // otherwise by the kernel, and the sender's fields are 0
  PFX_SENT_BY_OOM_KILLER = 2,
  PFX_SENT_COMMAND_IS_CUT = 4,
};

#define PFX_SENDER_COMMAND_BYTES 1024

// A signal that can end the process in the header. Followed by the sender's command line.
struct pfx_sent_signal {
  struct pfx_header header;
  __u8 info[PFX_SIGINFO_BYTES];  // as in pfx_signal
  __u32 sender_pid;              // both are 0 outside the tracer's pid namespace
  __u32 parent_pid;
  __u32 sender_uid;
  __u32 command_bytes;
  char sender_comm[PFX_COMM_BYTES];
  char parent_comm[PFX_COMM_BYTES];
};

#define PFX_ERROR_OUTPUT_BYTES 512

// Followed by the last `copied` bytes of a write to stderr.
struct pfx_error_output {
  struct pfx_header header;
  __u32 copied;
  __u32 is_cut;  // other bytes came before them
};

enum pfx_finding_kind {
  PFX_FINDING_PARENT_COMMAND = 1,  // the command line of `pid`, the parent of a signal's sender
  PFX_FINDING_INTERPRETER = 2,     // the path on a #! line, which does not exist
  PFX_FINDING_LOADER = 3,          // the path of an ELF loader, likewise
  PFX_FINDING_PORT_HOLDER = 4,     // the name of `pid`
  PFX_FINDING_PORT_LINGERS = 5,    // only closed connections hold the port
  PFX_FINDING_SKIPPED = 6,         // there was no time to look
};

// What was learnt after a failure or a signal of the process in the header. Followed by the
// failure's subject, by the interpreter that needs the missing file if the subject itself does not,
// and by the text that its kind describes.
struct pfx_finding {
  struct pfx_header header;
  __u32 kind;
  __u32 pid;
  __u32 subject_bytes;
  __u32 needer_bytes;
  __u32 text_bytes;
  __u32 is_cut;
};
