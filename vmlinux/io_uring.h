/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// io_uring's own types. A suffix names the first release that has the fields in that form.
#pragma once

#include "vmlinux.h"

// The layouts that programs see, which never change.
struct submission_entry {
  __u8 opcode, flags;
  __u16 ioprio;
  __s32 fd;
  __u64 off, addr;
  __u32 len, op_flags;
  __u64 user_data;
  __u16 buf_index, personality;
  __u32 file_index;
  __u64 addr3, pad;
};
struct completion_entry {
  __u64 user_data;
  __s32 res;
  __u32 flags;
};
struct provided_buffer {
  __u64 addr;
  __u32 len;
  __u16 bid, resv;
};

enum { BPF_MAP_TYPE_LRU_HASH = 9 };
enum { IORING_SETUP_SQE128 = 1 << 10 };
// A request's own flags begin with these.
enum { IOSQE_FIXED_FILE = 1, IOSQE_CQE_SKIP_SUCCESS = 64, REQ_F_FAIL = 256 };
enum { IORING_CQE_F_BUFFER = 1, IORING_CQE_F_MORE = 2, IORING_CQE_F_NOTIF = 8 };
enum { IORING_CQE_F_BUF_MORE = 16 };
enum { IORING_POLL_ADD_MULTI = 1, IORING_POLL_UPDATE_USER_DATA = 4 };
enum { IORING_ACCEPT_MULTISHOT = 1, IORING_RECV_MULTISHOT = 2, IORING_RECVSEND_BUNDLE = 16 };
enum { PERCPU_REF_DEAD = 2, IO_POLL_CANCEL_FLAG = 1U << 31 };
enum { MSG_TRUNC = 0x20, ECANCELED = 125 };
enum { IORING_TIMEOUT_MULTISHOT = 64, IORING_URING_CMD_MULTISHOT = 2 };
enum {
  IORING_OP_READ_FIXED = 4,
  IORING_OP_POLL_ADD = 6,
  IORING_OP_POLL_REMOVE = 7,
  IORING_OP_RECVMSG = 10,
  IORING_OP_TIMEOUT = 11,
  IORING_OP_ACCEPT = 13,
  IORING_OP_READ = 22,
  IORING_OP_SEND = 26,
  IORING_OP_RECV = 27,
  IORING_OP_PROVIDE_BUFFERS = 31,
  IORING_OP_URING_CMD = 46,
  IORING_OP_READ_MULTISHOT = 49,
  IORING_OP_RECV_ZC = 58,
  IORING_OP_NOP128 = 63,
  IORING_OP_URING_CMD128 = 64,
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct xarray {
  void* xa_head;
};
struct xa_node {
  unsigned char shift;
  void* slots[1];
};

struct percpu_ref {
  unsigned long percpu_count_ptr;
  void* data;
};
struct io_wq_work_node {
  struct io_wq_work_node* next;
};
struct io_wq_work_list {
  struct io_wq_work_node* first;
};
struct io_wq_work {
  int cancel_seq;
};
struct io_worker {
  struct io_wq_work* cur_work;
};
struct task_struct___worker {
  void* worker_private;
};

struct io_submit_link {
  struct io_kiocb* head;
};
struct io_submit_state {
  struct io_wq_work_node free_list;
  struct io_wq_work_list compl_reqs;
  struct io_submit_link link;
};
struct io_ring_ctx {
  unsigned int flags;
  struct percpu_ref refs;
  __u32* sq_array;
  void* sq_sqes;
  unsigned int cached_sq_head;
  unsigned int sq_entries;
  struct io_submit_state submit_state;
  struct io_wq_work_list locked_free_list;  // in older kernels, a second free list
  struct xarray io_bl_xa;
  void* io_bl;  // until Linux 6.8: an array of the first 64 buffer groups
};
struct io_cqe {
  __u64 user_data;
  __s32 res;
  __u32 flags;
};
struct io_kiocb {
  __u8 opcode;
  unsigned int flags;  // the low half, where it has 64 bits
  struct io_cqe cqe;
  struct io_ring_ctx* ctx;
  struct io_wq_work_node comp_list;
  atomic_t poll_refs;
  struct io_kiocb* link;
  struct io_wq_work work;
};

struct io_file_table___6_1 {
  void* files;
};
struct io_ring_ctx___6_1 {
  struct io_file_table___6_1 file_table;
  unsigned int nr_user_files;
};
struct io_rsrc_node {
  unsigned long file_ptr;
};
struct io_rsrc_data {
  unsigned int nr;
  struct io_rsrc_node** nodes;
};
struct io_file_table___6_13 {
  struct io_rsrc_data data;
};
struct io_ring_ctx___6_13 {
  struct io_file_table___6_13 file_table;
};

struct io_mapped_region {
  void* ptr;
};
struct io_buffer_list {
  void* buf_ring;
  __u16 head;
  __u16 mask;
  __u16 flags;                     // from Linux 6.12
  struct io_mapped_region region;  // from Linux 6.14
};

#pragma clang attribute pop
