// io_uring's structs, where the kernel's headers lack them or their newer fields.
#include <linux/time_types.h>
#include <linux/types.h>

struct ring_submission_offsets {
  __u32 head, tail, ring_mask, ring_entries, flags, dropped, array, resv1;
  __u64 user_addr;
};

struct ring_completion_offsets {
  __u32 head, tail, ring_mask, ring_entries, overflow, cqes, flags, resv1;
  __u64 user_addr;
};

struct ring_parameters {
  __u32 sq_entries, cq_entries, flags, sq_thread_cpu, sq_thread_idle, features, wq_fd, resv[3];
  struct ring_submission_offsets sq_off;
  struct ring_completion_offsets cq_off;
};

struct ring_wait {
  __u64 sigmask;
  __u32 sigmask_sz, min_wait_usec;
  __u64 ts;
};

struct ring_buffer_group {
  __u64 ring_addr;
  __u32 ring_entries;
  __u16 bgid, flags;
  __u32 min_left, resv[5];
};

struct ring_buffer_status {
  __u32 buf_group, head, resv[8];
};

struct ring_cancellation {
  __u64 addr;
  __s32 fd;
  __u32 flags;
  struct __kernel_timespec timeout;
  __u8 opcode, pad[7];
  __u64 pad2[3];
};

struct ring_napi {
  __u32 busy_poll_to;
  __u8 prefer_busy_poll, opcode, pad[2];
  __u32 op_param, resv;
};

struct ring_clock {
  __u32 clockid, __resv[3];
};

struct ring_buffer_clone {
  __u32 src_fd, flags, src_off, dst_off, nr, pad[3];
};

struct ring_memory_region {
  __u64 region_uptr, flags, __resv[2];
};

struct ring_receive_offsets {
  __u32 head, tail, rqes, __resv2;
  __u64 __resv[2];
};

struct ring_receive_queue {
  __u32 if_idx, if_rxq, rq_entries, flags;
  __u64 area_ptr, region_ptr;
  struct ring_receive_offsets offsets;
  __u32 zcrx_id, rx_buf_len;
  __u64 event_desc, __resv[2];
};

struct ring_message {
  __u8 opcode, flags;
  __u16 ioprio;
  __s32 fd;
  __u64 off, addr;
  __u32 len, op_flags;
  __u64 user_data;
  __u16 buf_index, personality;
  __u32 file_index;
  __u64 optval, pad;
};
