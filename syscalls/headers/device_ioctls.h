// Ioctls of block devices and namespaces that are newer than the kernel's headers.
#include <linux/ioctl.h>
#include <linux/types.h>

struct mount_namespace_info {
  __u32 size, nr_mounts;
  __u64 mnt_ns_id;
};

#define BLOCK_URING_CMD_DISCARD _IO(0x12, 0)
#define BLKCRYPTOIMPORTKEY _IOWR(0x12, 137, char[64])
#define BLKCRYPTOPREPAREKEY _IOWR(0x12, 139, char[64])
#define BLKREPORTZONEV2 _IOWR(0x12, 142, char[16])
#define BLKTRACESETUP2 _IOWR(0x12, 142, char[192])

#define NS_GET_MNTNS_ID _IOR(0xb7, 5, __u64)
#define NS_GET_PID_FROM_PIDNS _IOR(0xb7, 6, int)
#define NS_GET_TGID_FROM_PIDNS _IOR(0xb7, 7, int)
#define NS_GET_PID_IN_PIDNS _IOR(0xb7, 8, int)
#define NS_GET_TGID_IN_PIDNS _IOR(0xb7, 9, int)
#define NS_MNT_GET_INFO _IOR(0xb7, 10, struct mount_namespace_info)
#define NS_MNT_GET_NEXT _IOR(0xb7, 11, struct mount_namespace_info)
#define NS_MNT_GET_PREV _IOR(0xb7, 12, struct mount_namespace_info)
#define NS_GET_ID _IOR(0xb7, 13, __u64)
