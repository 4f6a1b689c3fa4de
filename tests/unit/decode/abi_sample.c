// Calls as a program of each ABI would lay them out. Cross-compiled against that ABI's kernel
// headers into a flat image, whose start is `calls`; it never runs.
#include <asm/signal.h>
#include <asm/stat.h>
#include <asm/statfs.h>
#include <asm/unistd.h>
#include <linux/eventpoll.h>
#include <linux/fcntl.h>
#include <linux/mman.h>
#include <linux/poll.h>
#include <linux/quota.h>
#include <linux/resource.h>
#include <linux/shm.h>
#include <linux/stat.h>
#include <linux/sysinfo.h>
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
#define FLOCK flock64
#define STATFS statfs64
#define CLOCK_GETTIME __NR_clock_gettime64
#else
#define WIDE(value) N(value)
#define STAT stat
#define FSTAT __NR_fstat
#define FTRUNCATE __NR_ftruncate
#define FCNTL __NR_fcntl
#define SET_LOCK F_SETLK
#define FLOCK flock
#define STATFS statfs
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
static const struct FLOCK lock = {.l_type = F_WRLCK, .l_start = 0x100000002, .l_len = -3};
static const struct STATFS space = {0xef53, 1, 2, 3, 4, 5, 6, {{7, 8}}, 9, 10, 0x21};
static const struct if_nextdqblk quota = {1, 2, 3, 4, 5, 0x100000002, .dqb_id = 7};
static const __u64 members = 1 << 3 | 1ULL << 40, blocked = 1 << (SIGINT - 1);
static const struct {
  union {
    __kernel_ulong_t room;
    const void* pointer;
  } mask;
  __kernel_ulong_t size;
} mask_argument = {{.pointer = &blocked}, 8};
static const struct shmid64_ds segment = {
    {.uid = 1, .mode = 0600}, .shm_segsz = 2, .shm_nattch = 3};
static const struct sysinfo machine = {1, {2, 3, 4}, 5, .procs = 6, .mem_unit = 7};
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
    {FCNTL, 0, {N(3), N(SET_LOCK), P(&lock)}},
    {FTRUNCATE, 0, {N(3), ALIGNED_WIDE(0x100000002)}},
    {__NR_fallocate, 0, {N(3), N(1), WIDE(0x100000002), WIDE(0x300000004)}},
    {__NR_pselect6, 2, {N(41), P(&members), P(0), P(0), P(&pause_length), P(&mask_argument)}},
    {__NR_quotactl_fd, 0, {N(3), N(QCMD(0U + Q_GETNEXTQUOTA, GRPQUOTA)), N(7), P(&quota)}},
#if defined(__i386__) || defined(__arm__)
    {__NR_pwritev2, 3, {N(1), P(parts), N(1), WIDE(0x100000002), N(2)}},
    {__NR_fstatfs64, 0, {N(3), N(sizeof space), P(&space)}},
#elif defined(__ILP32__)
    {__NR_pwritev2, 3, {N(1), P(parts), N(1), N(0x100000002), N(2)}},
    {__NR_fstatfs, 0, {N(3), P(&space)}},
#else
    {__NR_pwritev2, 3, {N(1), P(parts), N(1), N(0x100000002), N(0), N(2)}},
    {__NR_fstatfs, 0, {N(3), P(&space)}},
#endif
#if defined(__arm__)
    {__NR_arm_fadvise64_64, 0, {N(3), N(4), WIDE(0x100000002), WIDE(5ULL)}},
#elif defined(__i386__)
    {__NR_fadvise64_64, 0, {N(3), WIDE(0x100000002), WIDE(5ULL), N(4)}},
#else
    {__NR_fadvise64, 0, {N(3), N(0x100000002), N(5), N(4)}},
#endif
    {__NR_shmctl, 0, {N(5), N(IPC_STAT), P(&segment)}},
    {__NR_sysinfo, 0, {P(&machine)}},
    {0},
};
