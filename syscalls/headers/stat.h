// The stat and directory structs that the kernel's headers lack, or export under other names.
#pragma once

#include <asm/stat.h>
#include <linux/stat.h>

struct linux_dirent64 {
  __u64 d_ino;
  __s64 d_off;
  unsigned short d_reclen;
  unsigned char d_type;
  char d_name[];
};

// The last byte of the record holds the type.
struct linux_dirent {
  __kernel_ulong_t d_ino;
  __kernel_ulong_t d_off;
  unsigned short d_reclen;
  char d_name[];
};

// Its d_reclen is the length of the name.
#define old_linux_dirent linux_dirent

struct ustat {
  __kernel_daddr_t f_tfree;
  unsigned long f_tinode;
  char f_fname[6];
  char f_fpack[6];
};

// With the fields that the oldest supported headers leave spare.
struct recent_statx {
  __u32 stx_mask, stx_blksize;
  __u64 stx_attributes;
  __u32 stx_nlink, stx_uid, stx_gid;
  __u16 stx_mode, padding;
  __u64 stx_ino, stx_size, stx_blocks, stx_attributes_mask;
  struct statx_timestamp stx_atime, stx_btime, stx_ctime, stx_mtime;
  __u32 stx_rdev_major, stx_rdev_minor, stx_dev_major, stx_dev_minor;
  __u64 stx_mnt_id;
  __u32 stx_dio_mem_align, stx_dio_offset_align;
  __u64 stx_subvol;
  __u32 stx_atomic_write_unit_min, stx_atomic_write_unit_max, stx_atomic_write_segments_max;
  __u32 stx_dio_read_offset_align, stx_atomic_write_unit_max_opt;
};
