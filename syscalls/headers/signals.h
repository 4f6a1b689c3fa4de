// Signal structs as the kernel reads them; its 32-bit headers export an older sigaction.
#pragma once

struct kernel_sigaction {
  void* handler;
  unsigned long flags;
#ifndef __riscv
  void* restorer;
#endif
  unsigned char mask[8];
};

struct old_sigaction {
  void* handler;
  unsigned long mask;
  unsigned long flags;
  void* restorer;
};
