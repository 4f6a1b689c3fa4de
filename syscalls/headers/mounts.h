// The kernel's mnt_id_req and statmount, which are newer than the oldest supported headers.
#pragma once

// With any of these, mount() changes a mount that exists, and ignores the type.
#define OF_EXISTING_MOUNT (MS_BIND | MS_MOVE | MS_UNBINDABLE | MS_PRIVATE | MS_SLAVE | MS_SHARED)

struct mount_request_head {
  __u32 size;
};

struct mount_request {
  __u32 size;
  __u32 mnt_ns_fd;
  __u64 mnt_id;
  __u64 param;
  __u64 mnt_ns_id;
};

struct mount_status_block {
  __u32 size;
  __u32 mnt_opts;
  __u64 mask;
  __u32 sb_dev_major, sb_dev_minor;
  __u64 sb_magic;
  __u32 sb_flags;
  __u32 fs_type;
  __u64 mnt_id, mnt_parent_id;
  __u32 mnt_id_old, mnt_parent_id_old;
  __u64 mnt_attr, mnt_propagation, mnt_peer_group, mnt_master, propagate_from;
  __u32 mnt_root, mnt_point;
  __u64 mnt_ns_id;
  __u32 fs_subtype, sb_source;
  __u32 opt_num, opt_array, opt_sec_num, opt_sec_array;
  __u64 supported_mask;
  __u32 mnt_uidmap_num, mnt_uidmap, mnt_gidmap_num, mnt_gidmap;
  __u64 spare[43];
};
