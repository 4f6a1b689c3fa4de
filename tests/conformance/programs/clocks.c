// Clocks, sleeping and timers. On i386 most calls have a time32 and a time64 form.
#include <signal.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/timex.h>
#include <time.h>

#include "conformance.h"

// Room for any struct that the kernel writes here.
static int64_t out[32];

static void reading(void) {
  SYS(time, out);
  SYS(time, NULL);
  SYS(time, BAD_POINTER);
  SYS(gettimeofday, out, out + 2);
  SYS(gettimeofday, NULL, BAD_POINTER);
  for (int clock = -6; clock <= 12; ++clock) SYS(clock_getres, clock, out);
  SYS(clock_gettime, CLOCK_REALTIME, out);
  SYS(clock_gettime, CLOCK_MONOTONIC, NULL);
  SYS(adjtimex, &(int64_t[32]){0});
  SYS(clock_adjtime, CLOCK_REALTIME, &(int64_t[32]){0});
#ifdef __i386__
  SYS(clock_gettime64, CLOCK_BOOTTIME, out);
  SYS(clock_gettime64, 99, out);
  SYS(clock_getres_time64, CLOCK_TAI, out);
  SYS(clock_getres_time64, 99, out);
  SYS(clock_adjtime64, CLOCK_REALTIME, &(int64_t[32]){0});
#endif
}

static void setting(void) {
  drop_privilege();
  SYS(settimeofday, (&(long[2]){-1, -1}), (&(int[2]){-60, 1}));
  SYS(settimeofday, NULL, BAD_POINTER);
  SYS(clock_settime, CLOCK_MONOTONIC, (&(long[2]){1700000000, 5}));
  SYS(adjtimex, &(int64_t[32]){ADJ_TICK});
  SYS(clock_adjtime, 99, NULL);
#ifdef __i386__
  SYS(stime, &(long){1700000000});
  SYS(clock_settime64, CLOCK_MONOTONIC, (&(int64_t[2]){1LL << 40, 5}));
  SYS(clock_adjtime64, 99, NULL);
#endif
}

static void sleeping(void) {
  SYS(nanosleep, (&(long[2]){0, 1}), out);
  SYS(nanosleep, (&(long[2]){-1, -1}), NULL);
  SYS(nanosleep, at_page_end(4), NULL);
  SYS(clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME, (&(long[2]){1, 2}), out);
  SYS(clock_nanosleep, 99, -1, NULL, NULL);
#ifdef __i386__
  SYS(clock_nanosleep_time64, CLOCK_REALTIME, 0, (&(int64_t[2]){0, 1}), out);
  SYS(clock_nanosleep_time64, CLOCK_REALTIME, 0, (&(int64_t[2]){-1, -1}), out);
#endif
}

static const long later[4] = {1000, 2, 3000, 4};

static void interval_timers(void) {
  SYS(alarm, 1000);
  SYS(alarm, 0);
  for (int which = 0; which <= 3; ++which) {
    SYS(setitimer, which, later, out);
    SYS(getitimer, which, out);
  }
}

static void posix_timers(void) {
  int timer = 0;
  for (int notify = 0; notify <= 5; ++notify) {
    struct sigevent event = {.sigev_value.sival_int = notify, .sigev_signo = SIGUSR1};
    event.sigev_notify = notify;
    event._sigev_un._tid = gettid();
    SYS(timer_create, CLOCK_MONOTONIC, &event, &timer);
  }
  SYS(timer_create, CLOCK_REALTIME, at_page_end(8), &timer);
  SYS(timer_create, CLOCK_REALTIME, NULL, &timer);
  for (int round = 0; round < 2; ++round, timer = -1) {
    SYS(timer_settime, timer, round * 3, later, out);
    SYS(timer_gettime, timer, out);
#ifdef __i386__
    SYS(timer_settime64, timer, 0, (&(int64_t[4]){1, 2, 1LL << 32, 4}), out);
    SYS(timer_gettime64, timer, out);
#endif
    SYS(timer_getoverrun, timer);
    SYS(timer_delete, timer);
  }
}

static void timer_descriptors(void) {
  int fd = SYS(timerfd_create, CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
  SYS(timerfd_create, 99, 4);
  for (int round = 0; round < 2; ++round, fd = BAD_FD) {
    SYS(timerfd_settime, fd, -round, later, out);
    SYS(timerfd_gettime, fd, out);
#ifdef __i386__
    SYS(timerfd_settime64, fd, TFD_TIMER_ABSTIME, (&(int64_t[4]){1, 2, 1LL << 32, 4}), out);
    SYS(timerfd_gettime64, fd, out);
#endif
  }
}

int main(void) {
  reading();
  in_child(setting);
  sleeping();
  in_child(interval_timers);
  in_child(posix_timers);
  timer_descriptors();
  return 0;
}
