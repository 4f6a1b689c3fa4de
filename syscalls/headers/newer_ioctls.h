// Ioctls of memory and pidfds that are newer than the kernel's headers.
#include <linux/userfaultfd.h>

struct poison_request {
  struct uffdio_range range;
  __u64 mode;
  __s64 updated;
};

struct process_facts {
  __u64 mask, cgroupid;
  __u32 pid, tgid, ppid, ruid, rgid, euid, egid, suid, sgid, fsuid, fsgid;
  __s32 exit_code;
  __u32 coredump_mask, coredump_signal, coredump_code, padding;
  __u64 supported_mask;
};
