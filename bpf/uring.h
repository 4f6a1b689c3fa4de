/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The io_uring hooks, which load only under --io-uring. An operation sends one record when it is
// submitted and one at each completion; user space pairs them.
#pragma once

#include "calls.h"
#include "uring_overflow.h"
#include "uring_resources.h"
#include "uring_silent.h"

// A thread may be inside a syscall, so an operation's record is built elsewhere. Each copy of each
// hook has its own workspace on each CPU, where the kernel never runs it twice at once.
enum { URING_HOOKS = PFX_HOOK_URING_OVERFLOW - PFX_HOOK_URING_SUBMIT + 1 };

struct workspace {
  struct thread_state state;
  struct submission_entry entry;
  struct completion_entry completion;
  struct buffer_search buffer;
  struct batch_search overflow;
  __u64 request;
  __u64 ring;
  __u64 pointer;
  __u32 position;
  bool follows_link;
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, URING_HOOKS);
  __type(key, __u32);
  __type(value, struct workspace);
} uring_workspaces SEC(".maps");

// Null if this run of the hook has nothing to do.
static __always_inline struct workspace* begin_run(void* context, enum pfx_hook hook) {
  if (!is_first_to_run(context, hook, bpf_get_current_task_btf()) || status.has_ended) return 0;
  const __u32 place = own_copy(context, hook) * URING_HOOKS + hook - PFX_HOOK_URING_SUBMIT;
  return bpf_map_lookup_elem(&uring_workspaces, &place);
}

// As address_of, without a helper call: the verifier takes whatever a map holds for a number.
static __always_inline __u64 as_number(struct workspace* space, const void* pointer) {
  *(volatile __u64*)&space->pointer = (__u64)pointer;
  return READ_ONCE(space->pointer);
}

static __always_inline const struct pfx_uring_rule* uring_rule(__u64 gate, __u64 subcall) {
  KEEP(gate);
  if (gate >= PFX_GATES) gate = 0;
  KEEP(gate);
  KEEP(subcall);
  return &uring_setup.rules[gate][subcall % PFX_URING_SUBCALLS];
}

// The current thread's state, once user space has been told of the thread.
static __always_inline struct thread_state* introduced_state(struct task_struct* task) {
  struct thread_state* thread = state_of(task);
  if (!thread) return 0;
  keep_described(thread, task);
  return thread;
}

// The caller has filled in the header and the arguments.
static __always_inline void begin_record(struct workspace* space, __u8 subcall, __u64 user_data) {
  struct thread_state* state = &space->state;
  struct pfx_call* call = &state->call;
  call->number = enter_number(call->header.gate);
  call->subcall = subcall;
  state->task_address = (__u64)bpf_get_current_task_btf();
  state->items_used = 0;
  reset_budget(state);
  state->faulted = false;
  state->dropped = NOT_DROPPED;
  state->phase = PFX_PHASE_ENTRY;
  struct pfx_item* item = open_item(state, PFX_ITEM_URING, user_data, false);
  *(__u64*)(item + 1) = number_of_ring(space->ring);
  close_item(state, item, sizeof(__u32));
}

static __always_inline void note_fixed_file(struct thread_state* state) {
  state->has_fixed_file = state->call.args[0] >> 32 & IOSQE_FIXED_FILE;
}

// Completions

// Puts the buffer that the kernel chose where a program's own would be, and lowers the result to
// what can be read there.
static __always_inline void use_chosen_buffer(struct workspace* space, bool is_last) {
  struct pfx_call* call = &space->state.call;
  struct buffer_search* search = &space->buffer;
  __u64* args = call->args;
  const __u8 opcode = opcode_of_arguments(args);
  args[5] = search->id = space->completion.flags >> 16;
  if (opcode == IORING_OP_RECVMSG) return;
  const bool is_of_socket = opcode == IORING_OP_RECV || opcode == IORING_OP_SEND;
  search->ring = space->ring;
  search->group_id = (__u16)(args[4] >> 32);
  search->result = space->completion.res;
  search->is_bundle = is_of_socket && args[0] >> 48 & IORING_RECVSEND_BUNDLE;
  // Only a multishot operation's completions are posted at once.
  search->is_latest_use = !is_last && !(is_of_socket && args[4] & MSG_TRUNC);
  search->has_room_left = space->completion.flags & IORING_CQE_F_BUF_MORE;
  args[1] = 0;
  if (space->completion.res < 0 || !find_chosen_buffer(search)) return;
  args[1] = search->found.addr;
  if (!(__u32)args[2]) args[2] |= search->is_bundle ? search->adjoining_bytes : search->found.len;
  if (search->result > search->adjoining_bytes) call->result = search->adjoining_bytes;
}

static __always_inline void begin_completion(struct workspace* space, __u8 subcall, __u16 flags) {
  struct pfx_call* call = &space->state.call;
  call->header.flags = flags | PFX_CALL_URING_COMPLETE;
  call->header.time_ns = bpf_ktime_get_ns();
  call->result = space->completion.res;
  call->args[4] |= (__u64)space->completion.flags << 48;
  begin_record(space, subcall, space->completion.user_data);
}

static __always_inline void report_completion(struct workspace* space, struct operation* operation,
                                              bool is_last) {
  struct thread_state* state = &space->state;
  struct pfx_call* call = &state->call;
  call->header = operation->header;
  call->entry_ns = operation->since_ns;
  copy_words(call->args, operation->args, 6);
  const __u16 flags = operation->header.flags & PFX_CALL_URING_NEW_INPUT;
  begin_completion(space, operation->rule.subcall, is_last ? flags : flags | PFX_CALL_URING_MORE);
  operation->since_ns = call->header.time_ns;
  if (space->completion.flags & IORING_CQE_F_BUFFER) use_chosen_buffer(space, is_last);

  // A completion may run in any task, and that task's memory is none of this trace's business.
  const struct task_struct* task = bpf_get_current_task_btf();
  if (task->tgid == operation->tgid && as_number(space, task->mm) == operation->memory) {
    note_fixed_file(state);
    if (operation->rule.entry_plan) {
      copy_words(state->registers + PFX_REG_TEMP0, operation->temporaries, TEMPORARIES);
    }
    state->rule.entry_plan = operation->rule.entry_plan;
    state->faulted = operation->rereads;
    reread_inputs(state);
    run_own_plan(state, operation->rule.exit_plan, PFX_PHASE_EXIT);
  }
  call->result = space->completion.res;
  if (!state->dropped && send_timed_call(state, PFX_RECORD_URING_COMPLETE, ORDINARY)) return;
  if (!is_last) return count(&status.lost_calls);
  lose_end_of_operation(space->ring);
}

// Those that found the table full. They have been counted as lost, so as many completions without a
// submission are left out.
static __u64 untracked_operations;

__noinline int report_unseen_completion(struct workspace* space, __u32 flags) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (!space || !in_scope(task) || task->flags & PF_EXITING) return 0;
  const __u32 gate = gate_of_current(task);
  if (!flags && !uring_rule(gate, PFX_URING_UNSEEN)->selected) return 0;
  if ((space->request || flags) && (__s64)READ_ONCE(untracked_operations) > 0) {
    __sync_fetch_and_add(&untracked_operations, -1);
    return 0;
  }
  struct thread_state* thread = introduced_state(task);
  if (!thread || thread->hidden) return 0;

  struct pfx_call* call = &space->state.call;
  const struct io_kiocb* request = (const void*)space->request;
  const __u64 opcode = request ? BPF_CORE_READ(request, opcode) : PFX_URING_NO_OPCODE;
  call->header = thread->call.header;
  call->header.gate = gate;
  __builtin_memset(call->args, 0, sizeof call->args);
  call->args[0] = opcode << 40;
  call->args[1] = space->completion.user_data;
  call->args[5] = space->completion.flags >> 16;
  begin_completion(space, PFX_URING_UNSEEN, flags | PFX_CALL_ENTRY_UNSEEN);
  call->entry_ns = call->header.time_ns;
  if (send_call(&space->state, PFX_RECORD_URING_COMPLETE, ORDINARY)) return 0;
  if (flags & PFX_CALL_URING_OVERFLOW) return lose_end_of_operation(space->ring);
  lose_call(thread);
  return 0;
}

// An update can give a poll other user_data. Any other difference marks a request's earlier use.
static __always_inline bool is_completed_by(const struct operation* operation,
                                            const struct workspace* space) {
  return operation->ring == space->ring &&
         (operation->user_data == space->completion.user_data ||
          opcode_of_arguments(operation->args) == IORING_OP_POLL_ADD);
}

static __always_inline void complete(struct workspace* space, __u32 unseen_flags) {
  // A zero-copy send has had its result; this only frees its buffer.
  if (space->completion.flags & IORING_CQE_F_NOTIF) return;
  __u64 request = READ_ONCE(space->request);
  if (unseen_flags & PFX_CALL_URING_OVERFLOW) {
    space->overflow.ring = space->ring;
    space->overflow.wanted = space->completion;
    request = overflowing_request(&space->overflow);
  }
  const bool is_last = request || !(space->completion.flags & IORING_CQE_F_MORE);
  if (!request && (!is_last || unseen_flags)) {
    request = multishot_request(space->ring, space->completion.user_data);
  }
  struct operation* operation = request ? find_operation(request) : 0;
  if (!operation || !is_completed_by(operation, space)) {
    report_unseen_completion(space, unseen_flags);
    return;
  }
  if (operation->shown) report_completion(space, operation, is_last);
  // The lost submission has been counted for the last completion.
  if (operation->lost && !is_last) count(&status.lost_calls);
  if (is_last) remove_operation(operation);
}

static __always_inline int on_completion(void* context, enum pfx_hook hook, __u64 ring,
                                         __u64 request, __u64 user_data, __s32 result,
                                         __u32 flags) {
  struct workspace* space = begin_run(context, hook);
  if (!space) return 0;
  space->ring = as_number(space, (const void*)ring);
  space->request = as_number(space, (const void*)request);
  space->completion = (struct completion_entry){user_data, result, flags};
  complete(space, hook == PFX_HOOK_URING_OVERFLOW ? PFX_CALL_URING_OVERFLOW : 0);
  return 0;
}

SEC("hook/io_uring_complete")
int BPF_PROG(uring_complete, __u64 ring, __u64 request, const struct completion_entry* entry) {
  return on_completion(ctx, PFX_HOOK_URING_COMPLETE, ring, request, entry->user_data, entry->res,
                       entry->flags);
}

// Until Linux 6.12.
SEC("hook/io_uring_complete")
int BPF_PROG(uring_complete_fields, __u64 ring, __u64 request, __u64 user_data, int result,
             __u32 flags) {
  return on_completion(ctx, PFX_HOOK_URING_COMPLETE, ring, request, user_data, result, flags);
}

SEC("hook/io_uring_cqe_overflow")
int BPF_PROG(uring_overflow, __u64 ring, __u64 user_data, int result, __u32 flags) {
  return on_completion(ctx, PFX_HOOK_URING_OVERFLOW, ring, 0, user_data, result, flags);
}

SEC("perf/io_uring_complete")
int uring_perf_complete(struct trace_event_raw_io_uring_complete* event) {
  on_completion(event, PFX_HOOK_URING_COMPLETE, (__u64)event->ctx, (__u64)event->req,
                event->user_data, event->res, event->cflags);
  return PASS_ON;
}

SEC("perf/io_uring_cqe_overflow")
int uring_perf_overflow(struct trace_event_raw_io_uring_cqe_overflow* event) {
  on_completion(event, PFX_HOOK_URING_OVERFLOW, (__u64)event->ctx, 0, event->user_data, event->res,
                event->cflags);
  return PASS_ON;
}

// When a request that skips its completion fails, the rest of its link is cancelled without any.
static __always_inline int on_cancelled_link(void* context, const struct io_kiocb* request) {
  struct workspace* space = begin_run(context, PFX_HOOK_URING_CANCELLED_LINK);
  if (!space) return 0;
  struct operation* operation = find_operation(as_number(space, request));
  if (!operation || operation->ring != (__u64)BPF_CORE_READ(request, ctx)) return 0;
  const __u32 flags = BPF_CORE_READ(request, flags);
  if (!(flags & IOSQE_CQE_SKIP_SUCCESS)) {
    stop_awaiting(operation, READ_ONCE(operation->awaited_since_ns));
    return 0;
  }
  if (operation->shown) {
    if (!READ_ONCE(operation->awaited_since_ns)) start_awaiting(operation);
    // One that was refused at its submission keeps that error.
    report_silent_end(operation, operation->header.time_ns,
                      flags & REQ_F_FAIL ? BPF_CORE_READ(request, cqe.res) : -ECANCELED, 0);
  }
  remove_operation(operation);
  return 0;
}

SEC("hook/io_uring_fail_link")
int BPF_PROG(uring_cancelled_link, const struct io_kiocb* failed, const struct io_kiocb* request) {
  return on_cancelled_link(ctx, request);
}

SEC("perf/io_uring_fail_link")
int uring_perf_cancelled_link(struct trace_event_raw_io_uring_fail_link* event) {
  on_cancelled_link(event, event->link);
  return PASS_ON;
}

// Submissions

static __always_inline bool is_multishot(const struct submission_entry* entry) {
  switch (entry->opcode) {
    case IORING_OP_POLL_ADD:
      return entry->len & IORING_POLL_ADD_MULTI;
    case IORING_OP_ACCEPT:
      return entry->ioprio & IORING_ACCEPT_MULTISHOT;
    case IORING_OP_RECV:
    case IORING_OP_RECVMSG:
      return entry->ioprio & IORING_RECV_MULTISHOT;
    case IORING_OP_SEND:
      return entry->ioprio & IORING_RECVSEND_BUNDLE;
    case IORING_OP_TIMEOUT:
      return entry->op_flags & IORING_TIMEOUT_MULTISHOT;
    case IORING_OP_URING_CMD:
      return entry->op_flags & IORING_URING_CMD_MULTISHOT;
    default:
      return entry->opcode == IORING_OP_READ_MULTISHOT || entry->opcode == IORING_OP_RECV_ZC;
  }
}

// A multishot poll's completions are found by their user_data, which this entry may change.
__noinline int follow_poll_update(__u64 ring, const struct submission_entry* entry) {
  if (!entry || !(entry->len & IORING_POLL_UPDATE_USER_DATA)) return 0;
  const __u64 request = multishot_request(ring, entry->addr);
  struct operation* poll = request ? find_operation(request) : 0;
  if (!poll || opcode_of_arguments(poll->args) != IORING_OP_POLL_ADD) return 0;
  remove_multishot(poll);
  poll->user_data = entry->off;
  return add_multishot(poll);
}

static __always_inline void pack_arguments(__u64* args, const struct submission_entry* entry) {
  args[0] = (__u32)entry->fd | (__u64)entry->flags << 32 | (__u64)entry->opcode << 40 |
            (__u64)entry->ioprio << 48;
  args[1] = entry->addr;
  args[2] = entry->len | (__u64)entry->file_index << 32;
  args[3] = entry->off;
  args[4] = entry->op_flags | (__u64)entry->buf_index << 32;
  args[5] = entry->addr3;
}

// The kernel has just taken the request's entry from the queue. A request's own layout changes with
// every release, and an entry's never does.
static __always_inline bool read_entry(struct workspace* space, const struct io_kiocb* request,
                                       __u8 opcode) {
  const struct io_ring_ctx* ring = request->ctx;
  const bool all_are_wide = ring->flags & IORING_SETUP_SQE128;
  const bool takes_two =
      !all_are_wide && (opcode == IORING_OP_NOP128 || opcode == IORING_OP_URING_CMD128);
  __u32 index = (space->position - 1 - takes_two) & (ring->sq_entries - 1);
  const __u32* indexes = (const void*)as_number(space, ring->sq_array);
  if (indexes) index = kernel_word(indexes + (index & ~1U)) >> (index & 1) * 32;
  const struct submission_entry* entries = (const void*)as_number(space, ring->sq_sqes);
  const __u64* words = (const void*)(entries + (index << all_are_wide));
  if (settings.reads_directly) {
#pragma unroll
    for (int i = 0; i < 8; i++) ((volatile __u64*)&space->entry)[i] = direct_word(words + i);
    asm volatile("" ::: "memory");
  } else {
    bpf_probe_read_kernel(&space->entry, sizeof space->entry, words);
  }
  // A program can rewrite the entry at any time.
  return space->entry.opcode == opcode && space->entry.user_data == request->cqe.user_data;
}

// Returns whether it was sent.
static __always_inline bool report_submission(struct workspace* space,
                                              struct operation* operation) {
  struct thread_state* state = &space->state;
  struct pfx_call* call = &state->call;
  const bool input_may_change = space->follows_link && operation->rule.sends_one_buffer;
  operation->header.sequence = scramble(space->request, uring_setup.secret);
  operation->header.flags =
      PFX_CALL_URING_SUBMIT | (input_may_change ? PFX_CALL_URING_NEW_INPUT : 0);
  call->entry_ns = operation->since_ns = operation->header.time_ns = bpf_ktime_get_ns();
  call->header = operation->header;
  copy_words(call->args, operation->args, 6);
  begin_record(space, operation->rule.subcall, operation->user_data);
  note_fixed_file(state);
  if (labels_descriptors() && state->has_fixed_file) {
    state->fixed_file = fixed_file_of(space->ring, space->entry.fd);
  }
  run_own_plan(state, operation->rule.entry_plan, PFX_PHASE_ENTRY);
  operation->rereads = state->faulted || input_may_change;
  if (operation->rule.entry_plan && operation->rule.exit_plan) {
    copy_words(operation->temporaries, state->registers + PFX_REG_TEMP0, TEMPORARIES);
  }
  return !state->dropped && send_timed_call(state, PFX_RECORD_URING_SUBMIT, ORDINARY);
}

// `entry` is the kernel's pointer to the request's entry, or else null, and then `entry_opcode` is
// what that entry must hold. A request with an unknown opcode has 0 in its own.
static __always_inline int on_submission(void* context, enum pfx_hook hook,
                                         const struct io_kiocb* request, const void* entry,
                                         __u8 entry_opcode) {
  struct task_struct* task = bpf_get_current_task_btf();
  struct workspace* space = begin_run(context, hook);
  if (!space) return 0;
  space->request = as_number(space, request);
  space->ring = as_number(space, request->ctx);
  space->position = request->ctx->cached_sq_head;
  struct operation* operation = find_operation(space->request);
  if (operation) {
    // Linux 6.1 can still refuse a link's request after its submission hook.
    if (hook == PFX_HOOK_URING_REFUSAL && operation->ring == space->ring &&
        operation->position == space->position) {
      return 0;
    }
    const __u64 submitted_ns = READ_ONCE(operation->awaited_since_ns);
    if (submitted_ns) report_past_end(operation, submitted_ns);
    remove_operation(operation);
  }
  if (!in_scope(task)) return 0;

  const bool is_readable = entry ? !bpf_probe_read_kernel(&space->entry, sizeof space->entry, entry)
                                 : read_entry(space, request, entry_opcode);
  const __u32 gate = gate_of_current(task), opcode = space->entry.opcode;
  const struct pfx_uring_rule rule =
      *uring_rule(gate, opcode < PFX_URING_UNKNOWN ? opcode + 1 : PFX_URING_UNKNOWN);
  if (opcode == IORING_OP_PROVIDE_BUFFERS) note_provided_buffers(space->ring, &space->entry);
  if (opcode == IORING_OP_POLL_REMOVE) follow_poll_update(space->ring, &space->entry);
  // One that is not selected is kept too, or its completion would pass for an unseen operation's.
  operation = add_operation(space->request);
  if (operation) {
    operation->ring = space->ring;
    operation->user_data = space->entry.user_data;
    operation->position = space->position;
    operation->memory = (__u64)task->mm;
    operation->tgid = task->tgid;
    operation->rule = rule;
    operation->shown = operation->lost = false;
    pack_arguments(operation->args, &space->entry);
    if (is_multishot(&space->entry)) add_multishot(operation);
  }
  if (!rule.selected) return 0;

  struct thread_state* thread = introduced_state(task);
  if (!thread) {
    count(&status.lost_calls);
    return 0;
  }
  if (thread->hidden) return 0;
  if (operation && is_readable) {
    operation->header = thread->call.header;
    operation->header.gate = gate;
    space->state.call.lost = thread->call.lost;
    space->follows_link = request->ctx->submit_state.link.head;
    operation->shown = report_submission(space, operation);
  }
  if (!operation || !operation->shown) {
    if (operation) operation->lost = true;
    if (!operation && !(space->entry.flags & IOSQE_CQE_SKIP_SUCCESS)) count(&untracked_operations);
    lose_call(thread);
    return 0;
  }
  note_sent_submission(space->ring);
  if (space->entry.flags & IOSQE_CQE_SKIP_SUCCESS) {
    operation->ring_mark = mark_of_ring(space->ring);
    start_awaiting(operation);
  }
  return 0;
}

SEC("hook/io_uring_submit_req")
int BPF_PROG(uring_submit, const struct io_kiocb* request) {
  return on_submission(ctx, PFX_HOOK_URING_SUBMIT, request, 0, request->opcode);
}

// Until Linux 6.3.
SEC("hook/io_uring_submit_sqe")
int BPF_PROG(uring_submit_entry, const struct io_kiocb* request) {
  return on_submission(ctx, PFX_HOOK_URING_SUBMIT, request, 0, request->opcode);
}

SEC("hook/io_uring_req_failed")
int BPF_PROG(uring_refusal, const void* entry, const struct io_kiocb* request) {
  __builtin_assume(entry != 0);
  return on_submission(ctx, PFX_HOOK_URING_REFUSAL, request, entry, 0);
}

SEC("perf/io_uring_submit_req")
int uring_perf_submit(struct trace_event_raw_io_uring_submit_req* event) {
  const struct io_kiocb* request = TYPED(io_kiocb, event->req);
  on_submission(event, PFX_HOOK_URING_SUBMIT, request, 0, request->opcode);
  return PASS_ON;
}

SEC("perf/io_uring_req_failed")
int uring_perf_refusal(struct trace_event_raw_io_uring_req_failed* event) {
  on_submission(event, PFX_HOOK_URING_REFUSAL, TYPED(io_kiocb, event->req), 0, event->opcode);
  return PASS_ON;
}
