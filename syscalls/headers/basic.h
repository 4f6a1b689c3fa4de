// Time structs as the kernel reads them, whichever names its headers export.
#pragma once

struct long_timespec {
  __kernel_long_t tv_sec;
  __kernel_long_t tv_nsec;
};

struct long_timeval {
  __kernel_long_t tv_sec;
  __kernel_long_t tv_usec;
};
