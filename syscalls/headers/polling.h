// What the kernel's headers lack for select and eventfd.
#pragma once

#define EFD_CLOEXEC O_CLOEXEC
#define EFD_NONBLOCK O_NONBLOCK

struct fd_byte {
  unsigned char bits;
};

struct fd_word {
  union {
    unsigned long word;
    struct fd_byte bytes[sizeof(long)];
  };
};

struct sigset_argument {
  __kernel_ulong_t sigmask;
  __kernel_ulong_t sigsetsize;
};

struct select_arguments {
  int nfds;
  __u32 readfds;
  __u32 writefds;
  __u32 exceptfds;
  __u32 timeout;
};
