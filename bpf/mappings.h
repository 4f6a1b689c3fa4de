/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Tells user space where code is mapped, as that changes, whichever calls are being shown.
#pragma once

#include "areas.h"
#include "descriptor.h"
#include "pfx/records/code.h"
#include "python_processes.h"
#include "scope.h"

enum { PROT_EXEC = 4, MAP_PRIVATE = 2, MAP_FIXED = 0x10, MAP_ANONYMOUS = 0x20 };
enum { AT_PHDR = 3, AT_BASE = 7, MAX_AUXV_ENTRIES = 24, MMAP2_UNIT = 4096, ELF_MAGIC = 0x464c457f };
enum { FILE_START_BYTES = 4096, VDSO_BYTES = 24 << 10 };
enum { OVERLAYFS_MAGIC = 0x794c7630 };
// Keeps a thread's state in one 2 KiB allocation; recent kernels refuse much larger ones.
enum { PATHS_BYTES = 1280 };

// A file's first page holds its build-id, but cannot be read until the program has touched it.
// So it is tried again at each of the thread's next few calls.
enum { AWAITED_PROGRAM, AWAITED_LOADER, AWAITED_LIBRARY, AWAITED_VDSO, AWAITED_FILES };
enum { FILE_START_TRIES = 16 };
// Its symbols may not be readable until the loader has searched for all of the libraries.
enum { INTERPRETER_TRIES = 512 };

struct awaited_file {
  struct pfx_file_identity file;
  __u64 address;
  __u64 tries_left;
};

// Only threads that map files have one.
struct mapping_state {
  struct awaited_file awaited[AWAITED_FILES];
  __u64 interpreter;  // the first page of a file that may hold Python
  __u64 interpreter_tries;
  struct path_walk walk;
  __u64 walk_length;
  struct pfx_mapping record;
  char paths[PATHS_BYTES + NAME_BYTES + 8];
};

struct {
  __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
  __uint(map_flags, BPF_F_NO_PREALLOC);
  __type(key, int);
  __type(value, struct mapping_state);
} mapping_states SEC(".maps");

static __always_inline struct mapping_state* own_mapping_state(__u64 flags) {
  return bpf_task_storage_get(&mapping_states, bpf_get_current_task_btf(), 0, flags);
}

static __always_inline void identify_file(struct pfx_file_identity* identity, __u64 file) {
  const struct inode* inode = BPF_CORE_READ((const struct file*)file, f_inode);
  const struct inode___6_1* oldest = (const void*)inode;
  const struct inode___6_7* older = (const void*)inode;
  const struct inode___6_11* newer = (const void*)inode;
  identity->inode = BPF_CORE_READ(inode, i_ino);
  identity->device = BPF_CORE_READ(inode, i_sb, s_dev);
  identity->size = BPF_CORE_READ(oldest, i_size);
  if (bpf_core_field_exists(newer->i_mtime_sec)) {
    identity->modified_s = BPF_CORE_READ(newer, i_mtime_sec);
    identity->modified_ns = BPF_CORE_READ(newer, i_mtime_nsec);
  } else if (bpf_core_field_exists(older->__i_mtime)) {
    identity->modified_s = BPF_CORE_READ(older, __i_mtime.tv_sec);
    identity->modified_ns = BPF_CORE_READ(older, __i_mtime.tv_nsec);
  } else {
    identity->modified_s = BPF_CORE_READ(oldest, i_mtime.tv_sec);
    identity->modified_ns = BPF_CORE_READ(oldest, i_mtime.tv_nsec);
  }
}

// Adds one name of the path, or the empty one that ends it. Returns whether there are more.
__noinline int climb_mapped_path(struct mapping_state* state) {
  if (!state || !copies_stacks()) return false;
  const void* passed = 0;
  const enum path_step step = step_up(&state->walk, &passed);
  if (step == PATH_CROSSED_MOUNT) return true;
  __u64 length = READ_ONCE(state->walk_length);
  KEEP(length);
  if (length >= PATHS_BYTES) return false;
  char* name = &state->paths[length];
  // A memfd has no other name than its own.
  const bool is_named = step == PATH_PASSED_NAME || (step == PATH_UNLINKED && !length);
  const long copied = is_named ? bpf_probe_read_kernel_str(name, NAME_BYTES, passed) : 0;
  if (copied <= 1) *name = 0;
  state->walk_length += copied > 1 ? copied : 1;
  return copied > 1;
}

static long climb_mapped_path_on(__u32 index, struct mapping_state** state) {
  return is_zero(climb_mapped_path(*state));
}

static __always_inline void add_path(struct mapping_state* state, struct path_walk walk) {
  state->walk = walk;
  bpf_loop(MAX_PATH_STEPS, climb_mapped_path_on, &state, 0);
}

// From Linux 6.7, what overlayfs maps is the file in its layer, followed by the path that was
// opened. The flag that marks such a file has no fixed value, so that path is tested instead.
static __always_inline struct path_walk path_as_opened(const struct file* file) {
  const struct backing_file* backing = (const void*)file;
  if (bpf_core_field_exists(backing->user_path)) {
    const struct dentry* dentry = BPF_CORE_READ(backing, user_path.dentry);
    const struct vfsmount* mounted = BPF_CORE_READ(backing, user_path.mnt);
    const struct super_block* system = BPF_CORE_READ(mounted, mnt_root, d_inode, i_sb);
    if (BPF_CORE_READ(system, s_magic) == OVERLAYFS_MAGIC &&
        BPF_CORE_READ(dentry, d_inode, i_sb) == system) {
      return (struct path_walk){(__u64)dentry, (__u64)mounted};
    }
  }
  return (struct path_walk){(__u64)BPF_CORE_READ(file, f_path.dentry),
                            (__u64)BPF_CORE_READ(file, f_path.mnt)};
}

static __always_inline void describe_mapping(struct pfx_mapping* record, __u32 kind, __u64 start,
                                             __u64 end) {
  const struct task_struct___namespaces* task = (const void*)bpf_get_current_task();
  __builtin_memset(record, 0, sizeof *record);
  identify(&record->header, (__u64)task);
  record->kind = kind;
  record->start = start;
  record->end = end;
  record->mount_namespace = BPF_CORE_READ(task, nsproxy, mnt_ns, ns.inum);
}

// The processes of which a mapping's record was lost, until user space has been told so.
static struct id_set lost_mappings;

static __always_inline bool note_if_lost(bool was_sent) {
  if (!was_sent) insert(&lost_mappings, bpf_get_current_pid_tgid() >> 32);
  return was_sent;
}

// User space then forgets what it knew of the process, and reads /proc/PID/maps.
__noinline int report_lost_mappings(void) {
  if (!copies_stacks() || !erase(&lost_mappings, bpf_get_current_pid_tgid() >> 32)) return 0;
  const struct task_struct* task = (const struct task_struct*)bpf_get_current_task();
  struct pfx_mapping record;
  describe_mapping(&record, PFX_MAPPING_LOST, 0, 0);
  record.file.inode = BPF_CORE_READ(task, mm, exe_file, f_inode, i_ino);
  record.header.type = PFX_RECORD_MAPPING;
  record.header.length = sizeof record;
  return note_if_lost(send(&record.header, sizeof record, PROMPT));
}

__noinline int send_fileless_mapping(__u32 kind, __u64 start, __u64 end) {
  if (!copies_stacks()) return 0;
  struct pfx_mapping record;
  describe_mapping(&record, kind, start, end);
  return note_if_lost(send_event(&record.header, PFX_RECORD_MAPPING, sizeof record, VITAL));
}

__noinline int send_mapping(__u64 start, __u64 end, __u64 offset, __u64 file_address, __u32 flags) {
  if (!copies_stacks()) return 0;
  if (!file_address) return send_fileless_mapping(PFX_MAPPING_ANONYMOUS, start, end);
  struct mapping_state* state = own_mapping_state(BPF_LOCAL_STORAGE_GET_F_CREATE);
  if (!state) {
    count(&status.lost_events);
    return note_if_lost(false);
  }
  struct pfx_mapping* record = &state->record;
  describe_mapping(record, PFX_MAPPING_FILE, start, end);
  record->header.flags = flags;
  record->offset = offset;
  identify_file(&record->file, file_address);

  const struct file* file = (const struct file*)file_address;
  state->walk_length = 0;
  add_path(state, path_as_opened(file));
  add_path(state, (struct path_walk){(__u64)BPF_CORE_READ(file, f_path.dentry)});
  __u64 length = (READ_ONCE(state->walk_length) + 7) & ~7ULL;
  KEEP(length);
  if (length > PATHS_BYTES) length = PATHS_BYTES;
  KEEP(length);
  // The process may be gone in a millisecond, and with it the only way to its file.
  return note_if_lost(
      send_event(&record->header, PFX_RECORD_MAPPING, sizeof *record + length, PROMPT));
}

// Returns the file, if code is mapped from one at that address.
static __always_inline __u64 send_area_at(__u64 address, __u32 flags) {
  struct area area = {};
  if (!find_area(address, &area) || !(area.flags & VM_EXEC)) return 0;
  send_mapping(area.start, area.end, area.page_offset * settings.page_size, area.file, flags);
  return area.file;
}

__noinline int await_file_start(__u32 slot, __u64 address, __u64 file) {
  if (!copies_stacks() || (!file && slot != AWAITED_VDSO)) return 0;
  struct mapping_state* state = own_mapping_state(BPF_LOCAL_STORAGE_GET_F_CREATE);
  __u64 index = slot;
  KEEP(index);
  if (!state || index >= AWAITED_FILES) return 0;
  struct awaited_file* awaited = &state->awaited[index];
  identify_file(&awaited->file, file);
  awaited->address = address;
  awaited->tries_left = FILE_START_TRIES;
  if (slot == AWAITED_PROGRAM || (slot == AWAITED_LIBRARY && is_python_library(file))) {
    state->interpreter = address;
    state->interpreter_tries = INTERPRETER_TRIES;
  }
  return 0;
}

static __always_inline void try_file_start(struct awaited_file* awaited) {
  if (!awaited->tries_left) return;
  awaited->tries_left--;
  const void* page = (const void*)awaited->address;
  __u32 magic = 0;
  if (bpf_probe_read_user(&magic, sizeof magic, page)) return;
  awaited->tries_left = 0;
  if (magic != ELF_MAGIC) return;
  const __u32 length = sizeof(struct pfx_file_start) + FILE_START_BYTES;
  const __u64 now_ns = bpf_ktime_get_ns();
  struct pfx_file_start* record = reserve(length, length, ORDINARY);
  if (!record) return;
  record->header = (struct pfx_header){length, PFX_RECORD_FILE_START, .time_ns = now_ns};
  record->file = awaited->file;
  bpf_probe_read_user(record + 1, FILE_START_BYTES, page);
  publish(record, now_ns);
}

// Code is forgotten before the call, since another thread may reuse the range before it returns.
__noinline int mappings_at_entry(__u32 rule_flags, __u32 gate) {
  if (!copies_stacks()) return 0;
  if (contains(&lost_mappings, bpf_get_current_task_btf()->tgid)) report_lost_mappings();
  struct mapping_state* state = own_mapping_state(0);
  for (int slot = 0; state && slot < AWAITED_FILES; slot++) {
    try_file_start(&state->awaited[slot]);
  }
  if (state && state->interpreter_tries)
    state->interpreter_tries =
        look_for_python(state->interpreter) ? 0 : state->interpreter_tries - 1;
  if (!(rule_flags & (PFX_RULE_MMAP | PFX_RULE_UNMAPS))) return 0;
  __u64 args[6];
  read_arguments(args, user_registers(bpf_get_current_task_btf()), gate);
  if (rule_flags & PFX_RULE_MMAP && !(args[3] & MAP_FIXED)) return 0;
  const __u64 start = untagged(args[0]), end = start + args[1];
  if (start & (settings.page_size - 1) || end <= start) return 0;
  struct area area = {};
  if (find_area(start, &area) && end <= area.end && !(area.flags & VM_EXEC)) return 0;
  if (state && state->awaited[AWAITED_LIBRARY].address == start) {
    state->awaited[AWAITED_LIBRARY].tries_left = 0;
  }
  return send_fileless_mapping(PFX_MAPPING_NONE, start, end);
}

__noinline int mappings_at_exit(__u32 rule_flags, __u32 gate, __u64 result) {
  if (!copies_stacks()) return 0;
  if (gate == PFX_GATE_COMPAT) result = (__s32)result;
  if (result >= (__u64)-PFX_MAX_ERRNO) return 0;
  if (gate == PFX_GATE_COMPAT) result = (__u32)result;
  struct task_struct* task = bpf_get_current_task_btf();
  __u64 args[6];
  read_arguments(args, user_registers(task), gate);

  if (!(rule_flags & PFX_RULE_MMAP)) {
    const bool protects = rule_flags & PFX_RULE_MPROTECT;
    if (!protects || args[2] & PROT_EXEC) send_area_at(protects ? untagged(args[0]) : result, 0);
    return 0;
  }
  // The arguments tell all, and need no lock that another thread might hold.
  const __u64 file =
      args[3] & MAP_ANONYMOUS ? 0 : (__u64)file_of((const void*)bpf_get_current_task(), args[4]);
  const __u64 offset = gate == PFX_GATE_COMPAT ? args[5] * MMAP2_UNIT : args[5];
  if (args[2] & PROT_EXEC) send_mapping(result, result + args[1], offset, file, 0);
  if (!offset && args[3] & MAP_PRIVATE) await_file_start(AWAITED_LIBRARY, result, file);
  return 0;
}

// The value of an entry in the new program's auxiliary vector; 0 if there is none.
__noinline __u64 auxiliary_value(__u64 wanted) {
  if (!copies_stacks()) return 0;
  const struct task_struct* task = (const struct task_struct*)bpf_get_current_task();
  const struct mm_struct* memory = BPF_CORE_READ(task, mm);
  const char* vector = (const char*)memory + bpf_core_field_offset(memory->saved_auxv);
  const __u64 word = is_compat((__u64)task) ? 4 : 8;
  for (__u64 index = 0; index < MAX_AUXV_ENTRIES; index++) {
    __u64 type = 0, value = 0;
    bpf_probe_read_kernel(&type, word, vector + 2 * index * word);
    if (type != wanted) continue;
    bpf_probe_read_kernel(&value, word, vector + (2 * index + 1) * word);
    return value;
  }
  return 0;
}

#if defined(__TARGET_ARCH_x86)

static bool vdso_was_sent;
static struct {
  struct pfx_file_start record;
  char bytes[VDSO_BYTES];
} compat_vdso;

// Every i386 call passes through a vDSO that the tracer, being a 64-bit program, does not have.
static __always_inline void send_compat_vdso(const struct task_struct* task) {
  if (vdso_was_sent || !is_compat((__u64)task)) return;
  const struct vdso_image* image = BPF_CORE_READ(task, mm, context.vdso_image);
  __u64 size = BPF_CORE_READ(image, size);
  KEEP(size);
  if (size > VDSO_BYTES) return;
  if (bpf_probe_read_kernel(compat_vdso.bytes, size, BPF_CORE_READ(image, data))) return;
  struct pfx_header* header = &compat_vdso.record.header;
  header->type = PFX_RECORD_FILE_START;
  header->length = sizeof compat_vdso.record + size;
  header->time_ns = bpf_ktime_get_ns();
  vdso_was_sent = send(header, sizeof compat_vdso.record + size, VITAL);
}

#else

// Arm's is a single page. Without a file, its identity reads as zeros.
static __always_inline void send_compat_vdso(const struct task_struct* task) {
  if (!is_compat((__u64)task)) return;
  await_file_start(AWAITED_VDSO, (__u64)BPF_CORE_READ(task, mm, context.vdso), 0);
}

#endif

// An exec maps the program, its loader and the vDSO without any call.
__noinline int mappings_at_exec(void) {
  if (!copies_stacks()) return 0;
  const struct task_struct* task = (const struct task_struct*)bpf_get_current_task();
  const __u64 program = send_area_at(BPF_CORE_READ(task, mm, start_code), PFX_MAPPING_BY_EXEC);
  await_file_start(AWAITED_PROGRAM, auxiliary_value(AT_PHDR) & -(__u64)settings.page_size, program);

  const __u64 base = auxiliary_value(AT_BASE);
  const __u64 entry = instruction_pointer(user_registers(bpf_get_current_task_btf()));
  if (base) await_file_start(AWAITED_LOADER, base, send_area_at(entry, PFX_MAPPING_BY_EXEC));

  send_compat_vdso(task);
  struct area vdso = {};
  if (find_area((__u64)BPF_CORE_READ(task, mm, context.vdso), &vdso)) {
    send_fileless_mapping(PFX_MAPPING_VDSO, vdso.start, vdso.end);
  }
  return 0;
}
