// File ioctls that are newer than the kernel's headers.
#include <linux/ioctl.h>
#include <linux/types.h>

struct filesystem_uuid {
  __u8 len;
  __u8 uuid[16];
};

struct filesystem_sysfs_path {
  __u8 len;
  char name[128];
};

struct block_metadata_capabilities {
  __u32 lbmd_flags;
  __u16 lbmd_interval;
  __u8 lbmd_size, lbmd_opaque_size, lbmd_opaque_offset, lbmd_pi_size, lbmd_pi_offset;
  __u8 lbmd_guard_tag_type, lbmd_app_tag_size, lbmd_ref_tag_size, lbmd_storage_tag_size, pad;
};

struct epoll_busy_poll {
  __u32 busy_poll_usecs;
  __u16 busy_poll_budget;
  __u8 prefer_busy_poll, __pad;
};

#define FS_IOC_GETFSUUID _IOR(0x15, 0, struct filesystem_uuid)
#define FS_IOC_GETFSSYSFSPATH _IOR(0x15, 1, struct filesystem_sysfs_path)
#define FS_IOC_GETLBMD_CAP _IOWR(0x15, 2, struct block_metadata_capabilities)
#define FS_IOC_SHUTDOWN _IOR('X', 125, __u32)
#define PAGEMAP_SCAN _IOWR('f', 16, char[96])
#define PROCMAP_QUERY _IOWR('f', 17, char[104])
#define EPIOCSPARAMS _IOW(0x8a, 1, struct epoll_busy_poll)
#define EPIOCGPARAMS _IOR(0x8a, 2, struct epoll_busy_poll)
