// bpf_attr as one flat struct for each command, with the fields that the kernel's headers lack.
#include <linux/types.h>

struct bpf_map_creation {
  __u32 map_type, key_size, value_size, max_entries, map_flags, inner_map_fd, numa_node;
  char map_name[16];
  __u32 map_ifindex, btf_fd, btf_key_type_id, btf_value_type_id, btf_vmlinux_value_type_id;
  __aligned_u64 map_extra;
  __s32 value_type_btf_obj_fd, map_token_fd;
  __aligned_u64 excl_prog_hash;
  __u32 excl_prog_hash_size;
};

struct bpf_element {
  __u32 map_fd;
  __aligned_u64 key, value, flags;
};

struct bpf_batch {
  __aligned_u64 in_batch, out_batch, keys, values;
  __u32 count, map_fd;
  __aligned_u64 elem_flags, flags;
};

struct bpf_instruction {
  __u8 code, registers;
  __s16 off;
  __u32 imm;
};

struct bpf_program {
  __u32 prog_type, insn_cnt;
  __aligned_u64 insns, license;
  __u32 log_level, log_size;
  __aligned_u64 log_buf;
  __u32 kern_version, prog_flags;
  char prog_name[16];
  __u32 prog_ifindex, expected_attach_type, prog_btf_fd, func_info_rec_size;
  __aligned_u64 func_info;
  __u32 func_info_cnt, line_info_rec_size;
  __aligned_u64 line_info;
  __u32 line_info_cnt, attach_btf_id, attach_prog_fd, core_relo_cnt;
  __aligned_u64 fd_array, core_relos;
  __u32 core_relo_rec_size, log_true_size, prog_token_fd, fd_array_cnt;
  __aligned_u64 signature;
  __u32 signature_size;
  __s32 keyring_id;
};

struct bpf_pin {
  __aligned_u64 pathname;
  __u32 bpf_fd, file_flags, path_fd;
};

struct bpf_attachment {
  __u32 target, attach_bpf_fd, attach_type, attach_flags, replace_bpf_fd, relative;
  __aligned_u64 expected_revision;
};

struct bpf_test_run {
  __u32 prog_fd, retval, data_size_in, data_size_out;
  __aligned_u64 data_in, data_out;
  __u32 repeat, duration, ctx_size_in, ctx_size_out;
  __aligned_u64 ctx_in, ctx_out;
  __u32 flags, cpu, batch_size;
};

// The commands whose attributes are a few numbers.
struct bpf_words {
  __u32 word[4];
};

struct bpf_info_request {
  __u32 bpf_fd, info_len;
  __aligned_u64 info;
};

struct bpf_query {
  __u32 target, attach_type, query_flags, attach_flags;
  __aligned_u64 prog_ids;
  __u32 prog_cnt;
  __aligned_u64 prog_attach_flags, link_ids, link_attach_flags, revision;
};

struct bpf_raw_tracepoint {
  __aligned_u64 name;
  __u32 prog_fd;
  __aligned_u64 cookie;
};

struct bpf_type_information {
  __aligned_u64 btf, btf_log_buf;
  __u32 btf_size, btf_log_size, btf_log_level, btf_log_true_size, btf_flags, btf_token_fd;
};

struct bpf_task_query {
  __u32 pid, fd, flags, buf_len;
  __aligned_u64 buf;
  __u32 prog_id, fd_type;
  __aligned_u64 probe_offset, probe_addr;
};

// What follows the flags depends on the attach type.
struct bpf_link_creation {
  __u32 prog_fd, target, attach_type, flags;
  union {
    __u32 word[12];
    __aligned_u64 wide[6];
  };
};

struct bpf_stream_read {
  __aligned_u64 stream_buf;
  __u32 stream_buf_len, stream_id, prog_fd;
};

struct bpf_iterated_map {
  __u32 map_fd;
};
