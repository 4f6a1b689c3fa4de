// prctl, and the calls that belong to x86.
#include <asm/ldt.h>
#include <asm/prctl.h>
#include <linux/capability.h>
#include <linux/prctl.h>
#include <signal.h>

#include "conformance.h"

enum { LAST_OPTION = 84 };

static void every_option(void) {
  drop_privilege();
  for (int option = 0; option <= LAST_OPTION; ++option) {
    SYS(prctl, option, -1, -2, -3, -4);
    SYS(prctl, option);
  }
  for (int field = 1; field <= 16; ++field) SYS(prctl, PR_SET_MM, field, 1, 2, 3);
  SYS(prctl, PR_SET_PTRACER, -1);
  SYS(prctl, PR_SET_PTRACER, getpid());
  SYS(prctl, 0x41555856);
}

static void operations(void) {
  for (int number = 0; number <= 5; ++number) {
    SYS(prctl, PR_MCE_KILL, number);
    SYS(prctl, PR_MCE_KILL, PR_MCE_KILL_SET, number);
    SYS(prctl, PR_MCE_KILL_GET);
    SYS(prctl, PR_CAP_AMBIENT, number, CAP_KILL);
    SYS(prctl, PR_GET_SPECULATION_CTRL, number);
    SYS(prctl, PR_SET_SPECULATION_CTRL, number % 4, 1 << number, 1);
    SYS(prctl, PR_SCHED_CORE, number, -1, number);
    SYS(prctl, PR_SET_SYSCALL_USER_DISPATCH, number, 1, 0, -1);
    SYS(prctl, PR_SET_TAGGED_ADDR_CTRL, number * 3);
    SYS(prctl, PR_SVE_SET_VL, number << 17 | 16);
    for (int riscv_or_ppc = 69; riscv_or_ppc <= 73; ++riscv_or_ppc) {
      SYS(prctl, riscv_or_ppc, number, number);
    }
  }
}

static void settings(void) {
  uint64_t value = 0;
  SYS(prctl, PR_SET_PDEATHSIG, SIGTERM);
  SYS(prctl, PR_GET_PDEATHSIG, &value);
  SYS(prctl, PR_SET_CHILD_SUBREAPER, 1);
  SYS(prctl, PR_GET_CHILD_SUBREAPER, &value);
  SYS(prctl, PR_GET_TSC, &value);
  SYS(prctl, PR_GET_TID_ADDRESS, &value);
  SYS(prctl, PR_SCHED_CORE, PR_SCHED_CORE_GET, 0, 0, &value);
  SYS(prctl, PR_SET_DUMPABLE, 1);
  SYS(prctl, PR_GET_DUMPABLE);
  SYS(prctl, PR_SET_SECUREBITS, 0x11);
  SYS(prctl, PR_GET_SECUREBITS);
  SYS(prctl, PR_CAPBSET_DROP, CAP_SYS_BOOT);
  SYS(prctl, PR_SET_NO_NEW_PRIVS, 1);
  SYS(prctl, 65, 1);
  SYS(prctl, 66);
}

static void names(void) {
  char name[16];
  const char* const tried[] = {"short\n",
                               "fourteen bytes",
                               "fifteen bytes..",
                               "a name that is much longer than any limit",
                               copy_to_page_end("end", 4),
                               copy_to_page_end("fifteen bytes..", 15),
                               copy_to_page_end("cut", 3)};
  for (size_t i = 0; i < sizeof tried / sizeof *tried; ++i) {
    SYS(prctl, PR_SET_NAME, tried[i]);
    SYS(prctl, PR_GET_NAME, name);
  }
  SYS(prctl, PR_SET_VMA, PR_SET_VMA_ANON_NAME, at_page_end(PAGE_BYTES), PAGE_BYTES, tried[3]);
  SYS(prctl, PR_SET_VMA, 1, 2, 3, 4);
}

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

int main(void) {
  in_child(every_option);
  in_child(operations);
  in_child(settings);
  in_child(names);
  architecture();
  segments();
  return 0;
}
