/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The records that tie calls to code. The rules of pfx/records/wire.h hold here too.
#pragma once

#include "pfx/records/wire.h"

// An inode number alone is not enough: a deleted file's is soon given to another.
struct pfx_file_identity {
  __u64 inode;
  __u64 size;
  __s64 modified_s;
  __u32 modified_ns;
  __u32 device;  // the kernel's encoding: major << 20 | minor
};

enum pfx_mapping_kind {
  PFX_MAPPING_NONE = 0,  // the range no longer holds code
  PFX_MAPPING_FILE = 1,
  PFX_MAPPING_ANONYMOUS = 2,
  PFX_MAPPING_VDSO = 3,
  PFX_MAPPING_LOST = 4,  // an earlier record found no room; `file` is the process's executable
};

enum pfx_mapping_flags {
  PFX_MAPPING_BY_EXEC = 1,  // the file's other code is mapped too, as its program headers say
};

// A range of executable memory. Two paths follow a file's: one from the root of its mount
// namespace, then one from the root of its file system. Each is a list of names, the last first,
// that ends with an empty one unless it was too long.
struct pfx_mapping {
  struct pfx_header header;
  __u64 start;
  __u64 end;
  __u64 offset;
  struct pfx_file_identity file;
  __u32 kind;
  __u32 mount_namespace;  // inode number
};

// Followed by the first bytes of a mapped ELF file, which hold its build-id. With inode 0, by the
// whole of the 32-bit vDSO.
struct pfx_file_start {
  struct pfx_header header;
  struct pfx_file_identity file;
};

// Of a thread that the sweep found asleep.
struct pfx_sleeper {
  __u64 thread_pointer;
  __u64 exit_word;  // the address that the kernel clears as it ends
  __u64 switches;   // how often it has left a CPU
};

enum pfx_frame_flags {
  // In the C library, the dynamic loader or the vDSO; or in a language's standard library.
  PFX_FRAME_RUNTIME = 1,
  PFX_FRAME_NO_FILE = 2,  // its file was out of reach
  PFX_FRAME_CUT = 4,      // not a frame: the stack goes on, and the function says why it ends here
  // Of the language that the module names. Without a function, it stands for unknown frames.
  PFX_FRAME_LANGUAGE = 8,
  PFX_FRAME_INLINED = 16,      // of a language, and compiled into the next frame
  PFX_FRAME_PACKAGE = 32,      // of a language, and in a library that the program depends on
  PFX_FRAME_INTERPRETER = 64,  // native, and part of a language's runtime
};

// Followed by two strings, the module and its build-id in hex, and then by `levels` functions,
// innermost first: all but the last were inlined. Each is a pfx_frame_level and two strings, the
// name and the source file. Strings end with a NUL, and nothing is aligned.
struct pfx_frame {
  struct pfx_header header;
  __u64 address;  // the offset in the module's file; without a file, the address in memory
  __u32 id;       // counts up from 0
  __u32 levels;
};

struct pfx_frame_level {
  __u32 offset;  // from the start of the function
  __u32 line;
};

// The code around a frame's call. Followed by `lines` lines, each a pfx_listing_line and a string.
struct pfx_listing {
  struct pfx_header header;
  __u32 frame;
  __u32 lines;
};

struct pfx_listing_line {
  __u64 address;  // as the file was linked
  __u64 end;      // as in pfx_frame, of the next instruction; 0 for a line of source
};
