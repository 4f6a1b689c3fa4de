// Every option of prctl.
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

int main(void) {
  in_child(every_option);
  in_child(operations);
  in_child(settings);
  in_child(names);
  return 0;
}
