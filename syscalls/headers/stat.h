// The stat and directory structs that the kernel's headers lack, or export under other names.
#pragma once

#include <asm/stat.h>

struct linux_dirent64 {
  __u64 d_ino;
  __s64 d_off;
  unsigned short d_reclen;
  unsigned char d_type;
  char d_name[];
};
