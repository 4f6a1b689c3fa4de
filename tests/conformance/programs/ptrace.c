// ptrace, on a child of our own.
#include <linux/ptrace.h>
#include <signal.h>
#include <sys/uio.h>

#include "conformance.h"

enum { NO_PROCESS = 0x7ffffff0 };

static void stopped_child(void) {
  // No tracer of this program may take the child, which makes no calls.
  const pid_t child = SYS(clone, CLONE_UNTRACED | SIGCHLD);
  if (child == 0) {
    for (;;) __asm__ volatile("nop");
  }
  static long word, buffer[128];
  SYS(ptrace, PTRACE_SEIZE, child, 0, PTRACE_O_EXITKILL);
  SYS(ptrace, PTRACE_INTERRUPT, child);
  SYS(wait4, child, NULL, 0, NULL);
  SYS(ptrace, PTRACE_POKEDATA, child, &word, 7);
  SYS(ptrace, PTRACE_PEEKDATA, child, &word, buffer);
  SYS(ptrace, PTRACE_GETEVENTMSG, child, 0, buffer);
  SYS(ptrace, PTRACE_GETSIGINFO, child, 0, buffer);
  SYS(ptrace, PTRACE_GETSIGMASK, child, 8, buffer);
  SYS(ptrace, PTRACE_SETSIGMASK, child, 8, buffer);
#ifdef __x86_64__  // The child's registers differ between the two runs of a 32-bit comparison.
  SYS(ptrace, PTRACE_GETREGS, child, 0, buffer);
  SYS(ptrace, PTRACE_SETREGS, child, 0, buffer);
  SYS(ptrace, PTRACE_GETREGSET, child, 1, (&(struct iovec){buffer, sizeof buffer}));
  SYS(ptrace, PTRACE_GET_SYSCALL_INFO, child, 88, buffer);
#endif
  SYS(kill, child, SIGKILL);
  SYS(wait4, child, NULL, 0, NULL);
}

int main(void) {
  enter_scratch_directory();
  sigset_t children;
  sigemptyset(&children);
  sigaddset(&children, SIGCHLD);
  sigprocmask(SIG_BLOCK, &children, NULL);
  stopped_child();
  for (long op = 1; op < 35; ++op) SYS(ptrace, op, NO_PROCESS, 8, 9);
  for (long op = 0x4200; op < 0x4214; ++op) SYS(ptrace, op, NO_PROCESS, 1, 9);
  for (long offset = 0; offset < 930; offset += 8) SYS(ptrace, PTRACE_PEEKUSR, NO_PROCESS, offset);
  SYS(ptrace, PTRACE_SETOPTIONS, NO_PROCESS, 0, -1);
  static unsigned registers[128] = {1, 2, 3};
#ifdef PTRACE_SETREGS
  SYS(ptrace, PTRACE_SETREGS, NO_PROCESS, 0, registers);
#endif
  SYS(ptrace, PTRACE_SETREGSET, NO_PROCESS, 2, (&(struct iovec){registers, 16}));
  SYS(ptrace, PTRACE_PEEKSIGINFO, NO_PROCESS, registers, NULL);
  return 0;
}
