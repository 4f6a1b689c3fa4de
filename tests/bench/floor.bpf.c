// SPDX-License-Identifier: MIT OR GPL-2.0
// The least that any BPF syscall tracer costs: the two hooks, doing nothing.
#include "vmlinux.h"
// The helpers need the kernel's types first.
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

SEC("tp_btf/sys_enter")
int floor_enter(void* context) { return 0; }

SEC("tp_btf/sys_exit")
int floor_exit(void* context) { return 0; }
