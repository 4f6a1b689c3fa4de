// Makes the calls that a file lists, none of which runs: a seccomp filter hands each to a helper
// process, which answers with the result that the file gives. calls.py writes the file.
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// These agree with calls.py.
enum { FIRST_AREA = 0x20000000, AREA_BYTES = 0x4000, AREA_STEP = 0x10000, AREAS = 48 };
enum { FIRST_NETLINK_FD = 100, NETLINK_PROTOCOLS = 23 };
enum { NO_PROCESS = 0x7fffffff };

// Followed by its pieces of memory: each a length, then the bytes that end the next area.
struct call {
  int64_t number, result, arguments[6], pieces;
};

static volatile struct {
  int64_t result;
  int listener;
} * shared;

static void require(int holds, const char* what) {
  if (holds) return;
  perror(what);
  _exit(1);
}

static char* area_end(long index) { return (char*)FIRST_AREA + index * AREA_STEP + AREA_BYTES; }

static void map_areas(void) {
  for (long index = 0; index < AREAS; ++index) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE | MAP_FIXED_NOREPLACE;
    require(mmap(area_end(index) - AREA_BYTES, AREA_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0) !=
                MAP_FAILED,
            "an area");
  }
}

// A tracer decodes netlink by the socket's protocol. Nothing is ever sent on these.
static void open_netlink_sockets(void) {
  for (int protocol = 0; protocol < NETLINK_PROTOCOLS; ++protocol) {
    const struct sockaddr_nl any = {.nl_family = AF_NETLINK};
    const int fd = socket(AF_NETLINK, SOCK_RAW, protocol);
    if (fd < 0) continue;
    require(bind(fd, (const struct sockaddr*)&any, sizeof any) == 0 &&
                dup2(fd, FIRST_NETLINK_FD + protocol) >= 0 && close(fd) == 0,
            "a netlink socket");
  }
}

// Without SECCOMP_USER_NOTIF_FLAG_CONTINUE, the kernel skips the call.
static int answer_calls(void* unused) {
  (void)unused;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  while (!shared->listener) usleep(1000);
  for (;;) {
    struct seccomp_notif request = {0};
    if (ioctl(shared->listener, SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) continue;
    const struct seccomp_notif_resp answer = {.id = request.id, .val = shared->result};
    ioctl(shared->listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
  }
  return 0;
}

static void divert_all_but_exit(void) {
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, __NR_exit_group, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
  };
  const struct sock_fprog program = {sizeof steps / sizeof *steps, steps};
  require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "no_new_privs");
  const int listener =
      syscall(__NR_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);
  require(listener > 0, "seccomp");
  shared->listener = listener;

  // No process has this id, so the answer can only be the helper's.
  shared->result = NO_PROCESS;
  if (syscall(__NR_getppid) != NO_PROCESS) _exit(2);
}

static const char* make_call(const char* next) {
  struct call call;
  memcpy(&call, next, sizeof call);
  next += sizeof call;
  for (long index = 0; index < call.pieces; ++index) {
    uint32_t length;
    memcpy(&length, next, sizeof length);
    memcpy(area_end(index) - length, next + sizeof length, length);
    next += sizeof length + length;
  }
  shared->result = call.result;
  const int64_t* const a = call.arguments;
  syscall(call.number, (long)a[0], (long)a[1], (long)a[2], (long)a[3], (long)a[4], (long)a[5]);
  return next;
}

int main(int count, char** words) {
  static char helper_stack[1 << 16] __attribute__((aligned(16)));
  struct stat status;
  const int file = count == 2 ? open(words[1], O_RDONLY) : -1;
  require(file >= 0 && fstat(file, &status) == 0, "the list of calls");
  const char* const calls = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
  shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  require(calls != MAP_FAILED && shared != MAP_FAILED && close(file) == 0, "mmap");
  require(open("/dev/null", O_RDONLY) >= 0, "/dev/null");
  map_areas();
  open_netlink_sockets();
  require(clone(answer_calls, helper_stack + sizeof helper_stack, CLONE_FILES, NULL) > 0, "clone");

  char go;
  require(read(0, &go, 1) == 1, "the signal to begin");
  divert_all_but_exit();
  for (const char* next = calls; next < calls + status.st_size;) next = make_call(next);
  _exit(0);
}
