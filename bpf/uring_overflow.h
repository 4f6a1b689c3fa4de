/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Finds the request whose completion has found the queue full, which the tracepoint leaves out.
//
// It is the job of the worker thread that is running, or else lies in the batch of finished
// requests that the ring is posting. Older kernels also post some requests singly, and those are
// not found.
#pragma once

#include "direct.h"
#include "uring_table.h"

// A batch is posted in order, so each search goes on where the last one in that batch ended.
struct batch_search {
  __u64 batch;  // differs from one batch to the next
  __u64 node;
  __u64 found;
  __u64 ring;
  struct completion_entry wanted;
};

// Those that the batch has posted already are no longer in the table.
static __always_inline bool is_wanted(const struct batch_search* search, __u64 address) {
  const struct io_kiocb* request = (const void*)address;
  if (BPF_CORE_READ(request, cqe.user_data) != search->wanted.user_data ||
      BPF_CORE_READ(request, cqe.res) != search->wanted.res ||
      BPF_CORE_READ(request, flags) & IOSQE_CQE_SKIP_SUCCESS) {
    return false;
  }
  const struct operation* operation = find_operation(address);
  return operation && operation->ring == search->ring;
}

static long visit_finished_request(__u32 index, struct batch_search** held) {
  struct batch_search* search = *held;
  if (!search->node) return true;
  const __u64 request = request_of_node(search->node);
  search->node = kernel_word((const void*)search->node);
  if (!is_wanted(search, request)) return false;
  search->found = request;
  return true;
}

// 0 if it is not found. The caller has filled in `ring` and `wanted`.
__noinline __u64 overflowing_request(struct batch_search* search) {
  if (!search) return 0;
  const struct task_struct* task = bpf_get_current_task_btf();
  if (task->flags & PF_IO_WORKER) {
    const struct io_worker* worker =
        BPF_CORE_READ((const struct task_struct___worker*)task, worker_private);
    const __u64 job =
        (__u64)BPF_CORE_READ(worker, cur_work) - bpf_core_field_offset(struct io_kiocb, work);
    if (is_wanted(search, job)) return job;
  }
  const struct io_ring_ctx* ring = (const void*)search->ring;
  const __u64 first = (__u64)BPF_CORE_READ(ring, submit_state.compl_reqs.first);
  const __u64 batch = first + BPF_CORE_READ(ring, cached_sq_head) * (__u64)GOLDEN_RATIO;
  if (search->batch != batch) search->node = first;
  search->batch = batch;
  search->found = 0;
  bpf_loop(PFX_MAX_OPERATIONS, visit_finished_request, &search, 0);
  // Under IORING_SETUP_SQ_REWIND, the next batch can look the same.
  if (search->found && !search->node) search->batch = 0;
  return search->found;
}
