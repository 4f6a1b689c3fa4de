// stalling_fs SOURCE MOUNT FLAG: serves a folder's files through FUSE. While the file FLAG exists
// it takes a request and does not answer, which leaves whoever asked beyond the reach of SIGKILL.
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

static int device, source;
static struct {
  struct fuse_in_header head;
  union {
    char name[1 << 17];
    struct fuse_read_in read;
  };
} request;

// A node's id is the descriptor of its file, which stays open.
static int descriptor_of(const char* name) {
  struct stat wanted, known;
  if (fstatat(source, name, &wanted, 0) != 0) return -1;
  for (int fd = source + 1; fstat(fd, &known) == 0; fd++) {
    if (known.st_ino == wanted.st_ino) return fd;
  }
  return openat(source, name, O_RDONLY);
}

static struct fuse_attr attributes(int node) {
  struct stat status = {};
  fstat(node == FUSE_ROOT_ID ? source : node, &status);
  return (struct fuse_attr){
      .ino = node, .size = status.st_size, .mode = status.st_mode, .nlink = 1};
}

static void answer(int error, void* body, size_t size) {
  struct fuse_out_header head = {sizeof head + size, -error, request.head.unique};
  const struct iovec parts[] = {{&head, sizeof head}, {body, size}};
  if (writev(device, parts, 2) < 0 && errno != ENOENT) perror("answer");
}

static void serve(void) {
  static char bytes[1 << 20];
  const int opcode = request.head.opcode, node = request.head.nodeid;
  if (opcode == FUSE_INIT) {
    struct fuse_init_out terms = {.major = 7, .minor = 31, .max_write = 4096};
    answer(0, &terms, sizeof terms);
  } else if (opcode == FUSE_LOOKUP) {
    const int found = descriptor_of(request.name);
    struct fuse_entry_out entry = {.nodeid = found, .attr = attributes(found)};
    found < 0 ? answer(ENOENT, 0, 0) : answer(0, &entry, sizeof entry);
  } else if (opcode == FUSE_GETATTR) {
    struct fuse_attr_out result = {.attr = attributes(node)};
    answer(0, &result, sizeof result);
  } else if (opcode == FUSE_OPEN) {
    struct fuse_open_out opened = {.open_flags = FOPEN_KEEP_CACHE};
    answer(0, &opened, sizeof opened);
  } else if (opcode == FUSE_READ) {
    answer(0, bytes, pread(node, bytes, request.read.size, request.read.offset));
  } else if (opcode == FUSE_FLUSH || opcode == FUSE_RELEASE) {
    answer(0, 0, 0);  // and not ENOSYS, so that every close asks again
  } else if (opcode != FUSE_FORGET && opcode != FUSE_BATCH_FORGET) {
    answer(ENOSYS, 0, 0);
  }
}

int main(int count, char** words) {
  if (count != 4) return 2;
  device = open("/dev/fuse", O_RDWR);
  source = open(words[1], O_RDONLY);
  char options[80];
  snprintf(options, sizeof options, "fd=%d,rootmode=40000,user_id=0,group_id=0", device);
  if (mount("stalling", words[2], "fuse", 0, options) != 0) return 1;
  puts("mounted");
  fflush(stdout);
  while (read(device, &request, sizeof request) > 0 || errno == ENOENT) {
    while (access(words[3], F_OK) == 0) usleep(5000);
    serve();
  }
}
