// Handling, blocking, sending and waiting for signals.
#include <linux/futex.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <time.h>

#include "conformance.h"

#define BIT(signal) (1ULL << ((signal)-1))

static void on_signal(int number) { (void)number; }

static void handle(int number, int flags) {
  sigaction(number, &(struct sigaction){.sa_handler = on_signal, .sa_flags = flags}, NULL);
}

static void set_mask(uint64_t mask) { SYS(rt_sigprocmask, SIG_SETMASK, &mask, NULL, 8); }

static void actions(void) {
  unsigned long action[5] = {1, SA_RESTART | SA_SIGINFO, 0, 3};
  unsigned long old[5];
  SYS(rt_sigaction, SIGUSR2, action, old, 8);
  SYS(rt_sigaction, SIGUSR2, NULL, old, 8);
  memset(action, -1, sizeof action);
  SYS(rt_sigaction, SIGKILL, action, old, 8);
  SYS(rt_sigaction, 65, (&(unsigned long[5]){0, 0x400}), NULL, 7);
  SYS(rt_sigaction, 34, at_page_end(8), BAD_POINTER, 8);

  stack_t stack = {at_page_end(65536), 0, 65536};
  stack_t previous;
  SYS(sigaltstack, &stack, &previous);
  SYS(sigaltstack, (&(stack_t){NULL, SS_DISABLE, 0}), &previous);
  SYS(sigaltstack, (&(stack_t){BAD_POINTER, -1, -1}), &previous);
  SYS(sigaltstack, BAD_POINTER);
}

static void masks(void) {
  uint64_t old[2];
  for (int count = 40; count <= 44; ++count) set_mask((1ULL << count) - 1);
  set_mask(BIT(SIGUSR1) | BIT(64));
  raise(SIGUSR1);
  for (int size = 0; size <= 12; size += 4) {
    SYS(rt_sigprocmask, SIG_BLOCK, &(uint64_t[2]){BIT(SIGHUP)}, old, size);
    SYS(rt_sigpending, old, size);
  }
  SYS(rt_sigprocmask, 3, at_page_end(7), NULL, 8);
  const int fd = SYS(signalfd, -1, old, 8);
  SYS(signalfd, BAD_FD, NULL, 8);
  SYS(signalfd4, fd, &(uint64_t){-1}, 8, SFD_CLOEXEC);
  SYS(signalfd4, -1, old, 9, -1);
}

static void take(int number) {
  siginfo_t info;
  SYS(rt_sigtimedwait, &(uint64_t){BIT(number)}, &info, (&(long[2]){0, 1}), 8);
}

static void sending(void) {
  const pid_t self = getpid();
  set_mask(-1);
  SYS(kill, self, SIGUSR1);
  take(SIGUSR1);
  take(SIGUSR1);
  SYS(kill, self, 99);
  SYS(tkill, self, 34);
  SYS(tkill, -1, 0);
  SYS(rt_sigtimedwait, &(uint64_t){BIT(34)}, NULL, NULL, 8);
  SYS(tgkill, self, self, 0);
  SYS(tgkill, 0, 0, -1);
  siginfo_t info = {.si_signo = SIGUSR2, .si_code = SI_QUEUE};
  info.si_pid = self;
  info.si_int = 7;
  SYS(rt_sigqueueinfo, self, SIGUSR2, &info);
  take(SIGUSR2);
  SYS(rt_tgsigqueueinfo, self, self, SIGUSR2, &info);
  SYS(rt_tgsigqueueinfo, self, self, SIGUSR2, BAD_POINTER);
  const int pidfd = SYS(pidfd_open, self);
  SYS(pidfd_send_signal, pidfd, SIGUSR2, &info, 0);
  SYS(pidfd_send_signal, BAD_FD, SIGUSR2, NULL, -1);
#ifdef __i386__
  SYS(rt_sigtimedwait_time64, &(uint64_t){-1}, &info, (&(int64_t[2]){1LL << 40, 2}), 8);
  SYS(rt_sigtimedwait_time64, NULL, &info, NULL, 8);
#endif
}

// Signal 99 does not exist, so none of these is sent.
static void every_siginfo(void) {
  const int signals[] = {SIGILL, SIGTRAP, SIGBUS, SIGFPE, SIGSEGV, SIGCHLD, SIGIO, SIGSYS, SIGUSR1};
  const pid_t self = getpid();
  int info[32] = {0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10};
  for (size_t i = 0; i < sizeof signals / sizeof *signals; ++i) {
    info[0] = signals[i];
    for (info[2] = 1; info[2] <= (signals[i] == SIGUSR1 ? 1 : 15); ++info[2]) {
      SYS(rt_sigqueueinfo, self, 99, info);
    }
  }
  info[1] = 2;
  for (info[2] = -8; info[2] <= 0; ++info[2]) SYS(rt_sigqueueinfo, self, 99, info);
  SYS(rt_sigqueueinfo, self, 99, (&(int[32]){SIGSEGV, 0, SI_KERNEL}));
  SYS(rt_sigqueueinfo, self, 99, (&(int[32]){SIGALRM, 0, SI_TIMER}));
  SYS(rt_sigqueueinfo, self, 99, (&(int[32]){SIGUSR1, 9999, SI_ASYNCNL}));
  SYS(rt_sigqueueinfo, self, 99, &(int[32]){0});
}

static void suspending(void) {
  handle(SIGUSR1, 0);
  handle(SIGUSR2, SA_SIGINFO);
  raise(SIGUSR1);
  raise(SIGUSR2);
  set_mask(BIT(SIGUSR1) | BIT(SIGUSR2) | BIT(40));
  raise(SIGUSR1);
  SYS(rt_sigsuspend, &(uint64_t){BIT(SIGHUP)}, 8);
  raise(SIGUSR2);
  SYS(rt_sigsuspend, &(uint64_t){0}, 8);
  SYS(rt_sigsuspend, NULL, 8);
}

static void leave(int number) { _exit(number != SIGALRM); }

// The handler does not return, so a signal that comes too early cannot make these hang.
static void leave_soon(void) {
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = leave, .sa_flags = SA_SIGINFO}, NULL);
  ualarm(300000, 0);
}

static void pausing(void) {
  leave_soon();
  SYS(pause);
}

static void sleeping(void) {
  leave_soon();
  SYS(nanosleep, (&(long[2]){1000, 0}), &(long[2]){0});
}

static void sleeping_until(void) {
  leave_soon();
  SYS(clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, (&(long[2]){INT32_MAX, 0}), &(long[2]){0});
}

static void sleep_on(void) { SYS(nanosleep, (&(long[2]){0, 600000000}), NULL); }

static void time_out(void) { SYS(futex, &(int){0}, FUTEX_WAIT, 0, (&(long[2]){0, 600000000})); }

// A child is stopped in the middle of `call`, which it resumes with restart_syscall.
static void stop_during(void (*call)(void)) {
  const pid_t child = fork();
  if (child == 0) {
    timer_t timer;
    timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGSTOP}, &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 300000000}, NULL);
    call();
    _exit(0);
  }
  require(waitpid(child, NULL, WUNTRACED) == child, "waitpid");
  kill(child, SIGCONT);
  waitpid(child, NULL, 0);
}

static void restarting(void) {
  set_mask(BIT(SIGCHLD));
  stop_during(sleep_on);
  stop_during(time_out);
}

static void old_calls(void) {
#ifdef __i386__
  uint32_t old[4];
  SYS(sigaction, SIGUSR1, (&(uint32_t[4]){0x1234, 3, 0x4000004, 7}), old);
  SYS(sigaction, SIGUSR1, NULL, old);
  SYS(sigaction, SIGKILL, old, BAD_POINTER);
  SYS(signal, SIGUSR1, SIG_IGN);
  SYS(signal, SIGUSR1, SIG_DFL);
  SYS(signal, SIGUSR1, on_signal);
  SYS(signal, 99, SIG_ERR);
  SYS(ssetmask, 0x7fffffff);
  SYS(sgetmask);
  SYS(ssetmask, 0);
  SYS(sigprocmask, SIG_BLOCK, &(uint32_t){BIT(SIGUSR1)}, old);
  SYS(sigprocmask, 3, old, old);
  raise(SIGUSR1);
  SYS(sigpending, old);
  SYS(sigpending, NULL);
  SYS(sigsuspend, 0, 0, BIT(SIGQUIT));
#endif
}

int main(void) {
  void (*const parts[])(void) = {actions, masks,    sending,        every_siginfo, suspending,
                                 pausing, sleeping, sleeping_until, restarting,    old_calls};
  for (size_t i = 0; i < sizeof parts / sizeof *parts; ++i) in_child(parts[i]);
  return 0;
}
