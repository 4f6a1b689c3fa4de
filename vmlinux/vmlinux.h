/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The kernel types that the BPF code reads. Only the names matter: libbpf finds the offsets in
// the running kernel's BTF.
#pragma once

typedef unsigned char __u8;
typedef unsigned short __u16;
typedef unsigned int __u32;
typedef unsigned long long __u64;
typedef short __s16;
typedef int __s32;
typedef long long __s64;
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u32 __wsum;
typedef _Bool bool;
enum { false = 0, true = 1 };

enum {
  BPF_MAP_TYPE_HASH = 1,
  BPF_MAP_TYPE_ARRAY = 2,
  BPF_MAP_TYPE_RINGBUF = 27,
  BPF_MAP_TYPE_TASK_STORAGE = 29
};
enum { BPF_MAP_TYPE_PERCPU_ARRAY = 6 };
enum { BPF_ANY = 0, BPF_NOEXIST = 1 };
enum { BPF_F_NO_PREALLOC = 1, BPF_F_MMAPABLE = 1 << 10 };
enum { BPF_LOCAL_STORAGE_GET_F_CREATE = 1 };
enum { BPF_RB_NO_WAKEUP = 1, BPF_RB_FORCE_WAKEUP = 2 };

enum { TASK_INTERRUPTIBLE = 1, TASK_UNINTERRUPTIBLE = 2, TASK_NEW = 0x800 };
enum { EXIT_DEAD = 0x10 };
enum { PF_EXITING = 0x4, PF_IO_WORKER = 0x10, PF_KTHREAD = 0x200000 };
enum { __TASK_STOPPED = 4, __TASK_TRACED = 8, TASK_FROZEN = 0x8000, JOBCTL_TRAP_FREEZE = 1 << 23 };
enum { PF_FORKNOEXEC = 0x40, PF_SIGNALED = 0x400, PF_USER_WORKER = 0x4000 };
enum { JOBCTL_STOP_SIGMASK = 0xffff, SECCOMP_MODE_DEAD = 3, PIDTYPE_PGID = 2, PIDTYPE_SID = 3 };
enum { RWSEM_WRITER_LOCKED = 1, RWSEM_FLAG_WAITERS = 2 };
enum { SIGNAL_GROUP_EXIT = 0x4, SIGNAL_UNKILLABLE = 0x40 };
enum { SIGKILL = 9, SIGSTOP = 19, SIGTTOU = 22 };
enum { PID_MAX_LIMIT = 1 << 22, MAX_PID_NS_LEVEL = 32 };

// These live on a program's stack, so their sizes are fixed.
struct bpf_dynptr {
  __u64 opaque[2];
};
struct bpf_iter_task_vma {
  __u64 opaque;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

#if defined(__TARGET_ARCH_x86)
struct pt_regs {
  unsigned long ax, bx, cx, dx, si, di, bp, r8, r9, r10, orig_ax, ip, sp;
};
struct thread_info {
  __u32 status;
  __u32 cpu;
};
struct thread_struct {
  unsigned long fsbase;
};
#elif defined(__TARGET_ARCH_arm64)
struct thread_struct {
  struct {
    unsigned long tp_value;
  } uw;
};
struct pt_regs {
  __u64 regs[31];
  __u64 sp, pc, pstate, orig_x0;
  __s32 syscallno;
};
struct thread_info {
  unsigned long flags;
  __u32 cpu;
};
#else
#error "pfx-trace runs on x86_64 and arm64 hosts only"
#endif

typedef struct {
  int counter;
} atomic_t;
typedef struct {
  unsigned long sig[1];
} sigset_t;
typedef struct {
  __u32 val;
} kuid_t;

struct rw_semaphore {
  struct {
    long long counter;
  } count;
};
struct rw_semaphore___rt {
  struct {
    atomic_t readers;
  } rwbase;
};
struct seccomp {
  int mode;
};

struct list_head {
  struct list_head *next, *prev;
};
struct hlist_node {
  struct hlist_node* next;
};
struct hlist_head {
  void* first;
};
struct proc_ns_operations {
  const char* name;
};
struct ns_common {
  const struct proc_ns_operations* ops;
  unsigned int inum;
};
struct pid_namespace {
  struct ns_common ns;
};
struct upid {
  int nr;
  struct pid_namespace* ns;
};
struct pid {
  unsigned int level;
  struct hlist_head tasks[4];
  struct upid numbers[1];
};
struct cred {
  kuid_t uid;
};

struct sigpending {
  sigset_t signal;
};
struct signal_struct {
  atomic_t live;
  int nr_threads;
  struct list_head thread_head;
  struct task_struct* curr_target;
  struct pid* pids[4];
  struct rw_semaphore exec_update_lock;
  struct sigpending shared_pending;
  int group_exit_code;
  struct task_struct* group_exec_task;
  unsigned long long sum_sched_runtime;
  unsigned int flags;
};
struct sigaction {
  void* sa_handler;
  unsigned long sa_flags;
};
struct k_sigaction {
  struct sigaction sa;
};

#include "cgroup.h"
#include "epoll.h"
#include "files.h"
#include "memory.h"
#include "sockets.h"

struct sched_entity {
  __u64 sum_exec_runtime;
};

struct task_io_accounting {
  __u64 syscr;
};

struct task_struct {
  struct sched_entity se;
  struct task_io_accounting ioac;
  struct thread_info thread_info;
  unsigned int __state;
  unsigned int on_cpu;
  unsigned int flags;
  int exit_code;
  int exit_state;
  unsigned long jobctl;
  unsigned long nvcsw, nivcsw;
  int* clear_child_tid;
  struct thread_struct thread;
  void* stack;
  struct task_struct* real_parent;
  struct hlist_node pid_links[4];
  struct list_head thread_node;
  sigset_t blocked;
  struct seccomp seccomp;
  unsigned int in_iowait : 1;
  unsigned int in_execve : 1;
  int pid;
  int tgid;
  struct task_struct* group_leader;
  struct pid* thread_pid;
  __u64 start_time;
  __u64 self_exec_id;
  const struct cred* cred;
  char comm[16];
  struct mm_struct* mm;
  struct fs_struct* fs;
  struct files_struct* files;
  struct signal_struct* signal;
  struct sigpending pending;
  struct css_set* cgroups;
  struct io_uring_task* io_uring;
};

struct linux_binprm {
  const char* filename;
  const char* fdpath;
};

struct bpf_iter__task {
  struct task_struct* task;
};

#pragma clang attribute pop
