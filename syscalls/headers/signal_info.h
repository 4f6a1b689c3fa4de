// A siginfo_t without the kernel's padding to 128 bytes, which no call looks at.
#pragma once

#include <asm/siginfo.h>

struct siginfo_start {
  int si_signo;
  int si_errno;
  int si_code;
  union __sifields _sifields;
};
