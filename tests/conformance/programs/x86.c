// The calls that belong to x86, and the numbers that it keeps for calls that are gone.
#include <asm/ldt.h>
#include <asm/prctl.h>

#include "conformance.h"

static void architecture(void) {
  uint64_t value = 0;
  SYS(arch_prctl, ARCH_GET_FS, &value);
  SYS(arch_prctl, ARCH_GET_GS, &value);
  SYS(arch_prctl, ARCH_GET_GS, BAD_POINTER);
  SYS(arch_prctl, ARCH_SET_GS, 0);
  SYS(arch_prctl, ARCH_GET_CPUID);
  SYS(arch_prctl, ARCH_SET_CPUID, 1);
  SYS(arch_prctl, ARCH_GET_XCOMP_SUPP, &value);
  SYS(arch_prctl, ARCH_GET_XCOMP_PERM, &value);
  SYS(arch_prctl, ARCH_REQ_XCOMP_PERM, 9);
  SYS(arch_prctl, ARCH_REQ_XCOMP_GUEST_PERM, 99);
  SYS(arch_prctl, 0x3001, &value);
  SYS(arch_prctl, 0x5005, &value);
  SYS(iopl, 0);
  SYS(iopl, -1);
  SYS(ioperm, 0x80, 1, 0);
  SYS(ioperm, -1, -1, -1);
}

static void segments(void) {
  struct user_desc segment = {
      .entry_number = -1, .base_addr = 0x1000, .limit = 0xfffff, .seg_32bit = 1, .useable = 1};
  SYS(set_thread_area, &segment);
  SYS(set_thread_area, BAD_POINTER);
  SYS(get_thread_area, &segment);
  SYS(get_thread_area, &(struct user_desc){.entry_number = 99});
  SYS(get_thread_area, NULL);
  segment.entry_number = 0;
  segment.base_addr = 0;
  SYS(modify_ldt, 1, &segment, sizeof segment);
  SYS(modify_ldt, 1, &segment, 3);
  SYS(modify_ldt, 0, &segment, sizeof segment);
  SYS(modify_ldt, 99);
}

static void unimplemented(void) {
  drop_privilege();
  const long arguments[10] = {1, 2, 3, 4, 5, 6};
  SYS(_sysctl, arguments);
  SYS(uselib, "missing");
  // clang-format off
  const long numbers[] = {
      __NR_afs_syscall, __NR_create_module, __NR_get_kernel_syms, __NR_getpmsg, __NR_nfsservctl,
      __NR_putpmsg, __NR_query_module, __NR_vserver, __NR_lookup_dcookie,
#ifdef __i386__
      __NR_bdflush, __NR_break, __NR_ftime, __NR_gtty, __NR_idle, __NR_lock, __NR_mpx, __NR_prof,
      __NR_profil, __NR_stty, __NR_ulimit, __NR_vm86, __NR_vm86old,
#else
      __NR_epoll_ctl_old, __NR_epoll_wait_old, __NR_security, __NR_tuxcall,
#endif
  };
  // clang-format on
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; ++i)
    SYS_NUMBER(numbers[i], 1, 2, 3, 4, 5);
}

int main(void) {
  architecture();
  segments();
  unimplemented();
  return 0;
}
