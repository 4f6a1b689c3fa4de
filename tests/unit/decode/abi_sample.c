// Calls as a program of each ABI would lay them out. Cross-compiled against that ABI's kernel
// headers into a flat image, whose start is `calls`; it never runs.
#include <asm/signal.h>
#include <asm/stat.h>
#include <asm/unistd.h>
#include <linux/eventpoll.h>
#include <linux/fcntl.h>
#include <linux/mman.h>
#include <linux/poll.h>
#include <linux/resource.h>
#include <linux/stat.h>
#include <linux/time_types.h>
#include <linux/uio.h>

union word {
  __u64 number;
  const void* pointer;
};

struct call {
  __u64 number;
  __s64 result;
  union word args[6];
};

// clang-format off
#define N(value) {.number = (__kernel_ulong_t)(value)}
#define P(value) {.pointer = (value)}
// clang-format on

#if defined(__i386__) || defined(__arm__)
#define WIDE(value) N((value)&0xffffffff), N((value) >> 32)
#define STAT stat64
#define FSTAT __NR_fstat64
#define FTRUNCATE __NR_ftruncate64
#define FCNTL __NR_fcntl64
#define SET_LOCK F_SETLK64
#define CLOCK_GETTIME __NR_clock_gettime64
#else
#define WIDE(value) N(value)
#define STAT stat
#define FSTAT __NR_fstat
#define FTRUNCATE __NR_ftruncate
#define FCNTL __NR_fcntl
#define SET_LOCK F_SETLK
#define CLOCK_GETTIME __NR_clock_gettime
#endif

// On Arm a register pair starts at an even register.
#ifdef __arm__
#define ALIGNED_WIDE(value) N(0xbad), WIDE(value)
#else
#define ALIGNED_WIDE(value) WIDE(value)
#endif

static const char* const words[] = {"ls", "-l", 0};
static const struct iovec parts[] = {{"one", 3}, {"three", 5}};
static const struct STAT status = {.st_mode = S_IFREG | 0644, .st_size = 0x100000002};
static const struct epoll_event events[] = {{EPOLLIN, 7}, {EPOLLOUT | EPOLLET, 0x100000002}};
static const struct __kernel_timespec now = {0x100000002, 3};
static const struct __kernel_old_timespec pause_length = {1, 2};
static const struct rusage usage = {{1, 2}, {3, 4}};
static const int killed = SIGTERM;

static const struct {
  __sighandler_t handler;
  unsigned long flags;
#ifndef __riscv
  __sigrestore_t restorer;
#endif
  unsigned mask[2];
} action = {SIG_IGN, SA_RESTART, .mask = {1U << (SIGINT - 1), 1U << (34 - 33)}};

__attribute__((section(".start"))) const struct call calls[] = {
    {__NR_openat, 3, {N(AT_FDCWD), P("/tmp"), N(O_RDONLY | O_NOFOLLOW | O_DIRECTORY)}},
    {__NR_pread64, 2, {N(3), P("ab"), N(9), ALIGNED_WIDE(0x100000002)}},
    {__NR_writev, 8, {N(1), P(parts), N(2)}},
    {FSTAT, 0, {N(3), P(&status)}},
    {__NR_epoll_pwait, 2, {N(4), P(events), N(8), N(-1), P(0), N(8)}},
    {__NR_execve, -2, {P("/missing"), P(words), P(0)}},
    {__NR_rt_sigaction, 0, {N(SIGPIPE), P(&action), P(0), N(8)}},
    {__NR_nanosleep, 0, {P(&pause_length), P(0)}},
    {CLOCK_GETTIME, 0, {N(1), P(&now)}},
    {__NR_wait4, 77, {N(-1), P(&killed), N(0), P(&usage)}},
    {0},
};
