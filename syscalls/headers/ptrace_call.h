// What ptrace exchanges that the kernel's headers lack.
#include <linux/types.h>

struct general_registers {
#ifdef __x86_64__
  __u64 r15, r14, r13, r12, rbp, rbx, r11, r10, r9, r8, rax, rcx, rdx, rsi, rdi, orig_rax, rip, cs;
  __u64 eflags, rsp, ss, fs_base, gs_base, ds, es, fs, gs;
#else
  __u32 ebx, ecx, edx, esi, edi, ebp, eax, xds, xes, xfs, xgs, orig_eax, eip, xcs, eflags, esp, xss;
#endif
};

struct float_registers {
#ifdef __x86_64__
  __u16 cwd, swd, ftw, fop;
  __u64 rip, rdp;
  __u32 mxcsr, mxcr_mask, st_space[32], xmm_space[64], padding[24];
#else
  __u32 cwd, swd, twd, fip, fcs, foo, fos, st_space[20];
#endif
};

struct stopped_syscall {
  __u8 op, reserved;
  __u16 flags;
  __u32 arch;
  __u64 instruction_pointer, stack_pointer;
  union {
    struct {
      __u64 nr, args[6];
      __u32 ret_data;
    };
    struct {
      __s64 rval;
      __u8 is_error;
    };
  };
};

struct whole_siginfo {
  __u8 bytes[128];
};
