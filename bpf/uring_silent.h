/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// Finds out when an operation with IOSQE_CQE_SKIP_SUCCESS has ended, which no tracepoint tells.
//
// The kernel puts a finished request on its ring's free list, with the result still in it. So an
// operation is over when its request is used again, lies on that list, or has gone with its ring.
// The lists are searched at each sweep, as a thread exits, and as the trace ends.
//
// A search holds no lock, and the hooks may reuse an operation under it. So it changes nothing but
// `awaited_since_ns`, and its record names the submission that it means by that time.
#pragma once

#include "copies.h"
#include "uring_loss.h"

// Leaves the operation in the table.
__noinline int report_silent_end(struct operation* operation, __u64 submitted_ns, int result,
                                 __u32 flags) {
  if (!operation || !stop_awaiting(operation, submitted_ns)) return 0;
  const __u64 now_ns = bpf_ktime_get_ns();
  struct pfx_call* call = reserve(sizeof *call, sizeof *call, ORDINARY);
  if (!call) return lose_end_of_operation(operation->ring);
  call->header = operation->header;
  call->header.length = sizeof *call;
  call->header.type = PFX_RECORD_URING_COMPLETE;
  call->header.flags = PFX_CALL_URING_COMPLETE | PFX_CALL_URING_SILENT | flags;
  call->header.time_ns = now_ns;
  copy_words(call->args, operation->args, 6);
  call->result = result < -PFX_MAX_ERRNO ? 0 : result;
  call->entry_ns = submitted_ns;
  call->number = enter_number(operation->header.gate);
  call->subcall = operation->rule.subcall;
  publish(call, now_ns);
  return 0;
}

// Changes when the ring is freed.
static __always_inline __u64 mark_of_ring(__u64 ring) {
  return (__u64)BPF_CORE_READ((const struct io_ring_ctx*)ring, refs.data);
}

// A closing ring gives its free requests back, and another ring may take them.
static __always_inline bool has_its_request(const struct operation* operation) {
  const struct io_kiocb* request = (const void*)operation->request;
  return (__u64)BPF_CORE_READ(request, ctx) == operation->ring;
}

// A read that came short would have posted a completion.
static __always_inline int result_without_request(const struct operation* operation) {
  const __u8 opcode = opcode_of_arguments(operation->args);
  const bool is_read = opcode == IORING_OP_READ || opcode == IORING_OP_READ_FIXED;
  return is_read ? operation->args[2] : 0;
}

static __always_inline void report_past_end(struct operation* operation, __u64 submitted_ns) {
  const struct io_kiocb* request = (const void*)operation->request;
  const int result = has_its_request(operation) ? BPF_CORE_READ(request, cqe.res)
                                                : result_without_request(operation);
  report_silent_end(operation, submitted_ns, result, PFX_CALL_URING_UNTIMED);
}

struct free_list_search {
  __u64 node;
  __u64 began_ns;
};

// If the ring takes a request from under it, the search strays among those that are just ending.
static long visit_free_request(__u32 index, struct free_list_search* search) {
  if (!search->node) return true;
  const struct io_kiocb* request = (const void*)request_of_node(search->node);
  search->node = (__u64)BPF_CORE_READ(request, comp_list.next);
  struct operation* operation = find_operation((__u64)request);
  const __u64 submitted_ns = operation ? READ_ONCE(operation->awaited_since_ns) : 0;
  if (!submitted_ns || submitted_ns >= search->began_ns) return false;
  // A request that fails loses this flag, and posts its completion. The notification of a
  // zero-copy send takes a request without a submission.
  if (BPF_CORE_READ(request, flags) & IOSQE_CQE_SKIP_SUCCESS ||
      BPF_CORE_READ(request, cqe.flags) & IORING_CQE_F_NOTIF) {
    report_past_end(operation, submitted_ns);
  }
  return false;
}

static __always_inline void search_free_lists(__u64 address, __u64 began_ns) {
  const struct io_ring_ctx* ring = (const void*)address;
  struct free_list_search search = {(__u64)BPF_CORE_READ(ring, submit_state.free_list.next),
                                    began_ns};
  bpf_loop(PFX_MAX_OPERATIONS, visit_free_request, &search, 0);
  if (!bpf_core_field_exists(ring->locked_free_list)) return;
  search.node = (__u64)BPF_CORE_READ(ring, locked_free_list.first);
  bpf_loop(PFX_MAX_OPERATIONS, visit_free_request, &search, 0);
}

// A ring that is being closed empties its free list, while the completions of what it has cancelled
// may still be on their way. So only the request itself can show that it had ended before.
static __always_inline bool has_ended_in_closing_ring(const struct operation* operation) {
  const struct io_ring_ctx* ring = (const void*)operation->ring;
  const struct io_kiocb* request = (const void*)operation->request;
  if (!(BPF_CORE_READ(ring, refs.percpu_count_ptr) & PERCPU_REF_DEAD) ||
      BPF_CORE_READ(ring, submit_state.free_list.next)) {
    return false;
  }
  // Until a request has run, its descriptor lies where the completion's flags will.
  const __u32 fd = operation->args[0];
  return BPF_CORE_READ(request, flags) & IOSQE_CQE_SKIP_SUCCESS && !BPF_CORE_READ(request, link) &&
         !(BPF_CORE_READ(request, poll_refs.counter) & IO_POLL_CANCEL_FLAG) &&
         (!fd || BPF_CORE_READ(request, cqe.flags) != fd);
}

struct table_search {
  __u64 began_ns;
  __u64 new_ring;    // any operation at this address is of an earlier ring
  __u64 is_at_exit;  // so it cannot wait until a closing ring is gone
};

// Each ring that a search has been through, plus the time at which that search began.
static __u64 searched_rings[1 << RING_PLACE_BITS];

static long check_operation(void* map, const void* key, struct operation* operation,
                            const struct table_search* search) {
  const __u64 submitted_ns = READ_ONCE(operation->awaited_since_ns), ring = operation->ring;
  if (!submitted_ns || submitted_ns >= search->began_ns) return false;
  const bool is_gone = ring == search->new_ring || mark_of_ring(ring) != operation->ring_mark ||
                       !has_its_request(operation);
  __u64* searched = &searched_rings[place_of_ring(ring)];
  if (!is_gone && !search->new_ring && *searched != ring + search->began_ns) {
    *searched = ring + search->began_ns;
    search_free_lists(ring, search->began_ns);
  }
  if (is_gone || (search->is_at_exit && has_ended_in_closing_ring(operation))) {
    report_past_end(operation, submitted_ns);
  }
  return false;
}

static __always_inline void search_table(__u64 new_ring, bool is_at_exit) {
  if (!settings.io_uring || !READ_ONCE(status.awaited_operations)) return;
  struct table_search search = {bpf_ktime_get_ns(), new_ring, is_at_exit};
  bpf_for_each_map_elem(&uring_quick, check_operation, &search, 0);
  if (READ_ONCE(spilled_operations)) {
    bpf_for_each_map_elem(&uring_spilled, check_operation, &search, 0);
  }
}

// Not inlined, since the exit hook has little stack to spare.
__noinline int find_silent_ends_at_exit(void) {
  search_table(0, true);
  return 0;
}

SEC("syscall")
int uring_find_silent_ends(void* context) {
  search_table(0, false);
  return 0;
}

// A new ring often lies where a closed one did, and looks just the same.
static __always_inline int on_new_ring(void* context, const void* ring) {
  if (is_first_to_run(context, PFX_HOOK_URING_CREATE, bpf_get_current_task_btf()) &&
      !status.has_ended) {
    search_table(address_of(ring), false);
  }
  return 0;
}

SEC("hook/io_uring_create")
int BPF_PROG(uring_create, int fd, const void* ring) { return on_new_ring(ctx, ring); }

SEC("perf/io_uring_create")
int uring_perf_create(struct trace_event_raw_io_uring_create* event) {
  on_new_ring(event, event->ctx);
  return PASS_ON;
}
