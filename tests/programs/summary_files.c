// summary_files: moves known numbers of bytes through files, a pipe and sockets in the current
// folder, where "link" must point to "data". Prints the pipe's inode and the two UDP ports.
#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MESSAGES = 40, MESSAGE_BYTES = 5 };

static char bytes[1000];

static int bind_udp(struct sockaddr_in* address) {
  *address = (struct sockaddr_in){AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  socklen_t length = sizeof *address;
  const int fd = socket(AF_INET, SOCK_DGRAM, 0);
  if (bind(fd, (struct sockaddr*)address, length) != 0) return -1;
  return getsockname(fd, (struct sockaddr*)address, &length) == 0 ? fd : -1;
}

static int exchange_messages(void) {
  struct sockaddr_in from, to;
  const int sender = bind_udp(&from), receiver = bind_udp(&to);
  if (connect(sender, (struct sockaddr*)&to, sizeof to) != 0) return 2;
  if (write(sender, bytes, 9) != 9 || read(receiver, bytes, sizeof bytes) != 9) return 2;
  struct iovec piece = {bytes, MESSAGE_BYTES};
  struct mmsghdr messages[MESSAGES];
  for (int i = 0; i < MESSAGES; ++i) {
    messages[i] = (struct mmsghdr){{.msg_iov = &piece, .msg_iovlen = 1}};
  }
  if (sendmmsg(sender, messages, MESSAGES, 0) != MESSAGES) return 2;
  piece.iov_len = sizeof bytes;
  if (recvmmsg(receiver, messages, MESSAGES, 0, NULL) != MESSAGES) return 2;
  printf("%d %d\n", ntohs(from.sin_port), ntohs(to.sin_port));
  return 0;
}

int main(void) {
  const int data = open("link", O_RDWR | O_CREAT, 0600);
  const struct iovec pieces[] = {{bytes, 200}, {bytes, 300}};
  if (write(data, bytes, 1000) != 1000 || writev(data, pieces, 2) != 500) return 2;
  if (pread(data, bytes, 1000, 1200) != 300) return 2;

  int ends[2];
  off_t offset = 0;
  struct stat status;
  if (pipe(ends) != 0 || sendfile(ends[1], data, &offset, 70) != 70) return 2;
  close(data);
  if (write(ends[1], bytes, 11) != 11 || read(ends[0], bytes, 11) != 11) return 2;
  const int copy = open("copy\033", O_WRONLY | O_CREAT, 0600);  // under the same number
  if (splice(ends[0], NULL, copy, NULL, 70, 0) != 70 || fstat(ends[0], &status) != 0) return 2;
  printf("%lu ", (unsigned long)status.st_ino);

  if (openat(AT_FDCWD, "./missing", O_RDONLY) >= 0 || close(4242) == 0) return 2;
  return exchange_messages();
}
