// SPDX-License-Identifier: MIT OR GPL-2.0
// Two questions to the kernel, whose answers decide how the hooks are attached. See
// pfx/capture/inquiry.hpp.

#include "preempt_count.h"
#include "trace_events.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

enum { MOST_LOOKS = 1 << 16, WATCH_NS = 250000, PREEMPTION_OFF_BITS = 0xff };

__u64 asker = 0;  // the task that ran `watch_hook` first
bool cannot_be_preempted = false;

// A count of 0 means that the scheduler wants this CPU, and nothing forbids taking it. So code that
// goes on running and sees 0 is on a kernel that does not preempt it.
static long look_at_count(__u32 index, const __u64* until_ns) {
  __u64 count = 0;
  if (!read_preempt_count(bpf_get_current_task_btf(), &count)) return 1;
  if (count & PREEMPTION_OFF_BITS || !count) {
    cannot_be_preempted = true;
    return 1;
  }
  return (*until_ns - bpf_ktime_get_ns()) >> 63;
}

// This kind of program can be preempted wherever ordinary kernel code can.
SEC("syscall")
int watch_kernel_code(void* context) {
  __u64 until_ns = bpf_ktime_get_ns() + WATCH_NS;
  bpf_loop(MOST_LOOKS, look_at_count, &until_ns, 0);
  return 0;
}

SEC("raw_tp")
int watch_hook(void* context) {
  if (!asker) {
    asker = bpf_get_current_task();
  } else if (asker == bpf_get_current_task()) {
    __u64 until_ns = 0;
    bpf_loop(1, look_at_count, &until_ns, 0);
  }
  return 0;
}

enum { MOST_EVENTS = 1 << 16, NAME_WORDS = 4 };

__u64 wanted_name[NAME_WORDS] = {};  // padded with NULs
__u64 event_node = 0;
__u32 wanted_id = 0;

static long look_at_next_event(__u32 index, const __u64* first_node) {
  const struct list_head* node = (const void*)event_node;
  event_node = (__u64)BPF_CORE_READ(node, next);
  if (event_node == *first_node) return 1;
  const struct trace_event_call* event =
      (const void*)event_node - bpf_core_field_offset(struct trace_event_call, list);
  __u64 name[NAME_WORDS] = {}, difference = 0;
  bpf_probe_read_kernel_str(name, sizeof name, BPF_CORE_READ(event, tp, name));
  for (int word = 0; word < NAME_WORDS; word++) difference |= name[word] ^ wanted_name[word];
  if (difference) return 0;
  wanted_id = BPF_CORE_READ(event, event.type);
  return 1;
}

// All trace events are in one list. It is entered at the event that the thread has last opened.
SEC("raw_tp")
int find_event(void* context) {
  const struct task_struct___owner* task = (const void*)bpf_get_current_task();
  const struct perf_event* opened = (const void*)BPF_CORE_READ(task, perf_event_list.prev) -
                                    bpf_core_field_offset(struct perf_event, owner_entry);
  __u64 first_node =
      (__u64)BPF_CORE_READ(opened, tp_event) + bpf_core_field_offset(struct trace_event_call, list);
  event_node = first_node;
  bpf_loop(MOST_EVENTS, look_at_next_event, &first_node, 0);
  return 0;
}
