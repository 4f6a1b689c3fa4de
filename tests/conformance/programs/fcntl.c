// fcntl and file locks.
#include <signal.h>
#include <sys/file.h>

#include "file_support.h"

enum { GETLK64 = 12, SETLK64, SETLKW64, FIRST_LINUX_COMMAND = 1024, DUPFD_QUERY = 1027 };
enum { GETDELEG = 1039, SETDELEG };

static void descriptors(long call, int fd) {
  SYS_NUMBER(call, fd, F_GETFD);
  const int copy = SYS_NUMBER(call, fd, F_DUPFD_CLOEXEC, 20);
  SYS_NUMBER(call, copy, F_GETFD);
  SYS_NUMBER(call, copy, F_SETFD, 0);
  SYS_NUMBER(call, fd, DUPFD_QUERY, copy);
  SYS_NUMBER(call, fd, F_DUPFD, 0);
  SYS_NUMBER(call, fd, F_SETFL, O_NONBLOCK | O_APPEND);
  SYS_NUMBER(call, fd, F_GETFL);
}

static void locks(long call, int fd) {
  const int other = open("file", O_RDWR);
  struct flock lock = {F_WRLCK, SEEK_SET, 1, 2};
  SYS_NUMBER(call, fd, F_SETLK, &lock);
  SYS_NUMBER(call, fd, F_SETLKW, &lock);
  SYS_NUMBER(call, fd, F_GETLK, &lock);
  struct flock64 wide = {F_RDLCK, SEEK_CUR, 0, LARGE};
  SYS_NUMBER(call, other, F_OFD_SETLK, &wide);
  SYS_NUMBER(call, other, F_OFD_GETLK, &wide);
  wide = (struct flock64){F_UNLCK, SEEK_END, LARGE, -1};
  SYS_NUMBER(call, other, F_OFD_SETLKW, &wide);
  SYS_NUMBER(call, fd, SETLK64, &wide);
  SYS_NUMBER(call, fd, SETLKW64, &wide);
  wide.l_type = F_WRLCK;
  SYS_NUMBER(call, fd, GETLK64, &wide);
  for (short type = 3; type < 10; ++type) {
    SYS_NUMBER(call, BAD_FD, F_SETLK, (&(struct flock){type, type, -1, -1}));
  }
  SYS_NUMBER(call, fd, F_SETLK, at_page_end(4));
  close(other);
}

static void owners(long call, int fd) {
  SYS_NUMBER(call, fd, F_SETOWN, getpid());
  SYS_NUMBER(call, fd, F_GETOWN);
  struct f_owner_ex owner = {F_OWNER_TID, getpid()};
  SYS_NUMBER(call, fd, F_SETOWN_EX, &owner);
  SYS_NUMBER(call, fd, F_GETOWN_EX, &owner);
  for (owner.type = 1; owner.type < 4; ++owner.type) SYS_NUMBER(call, BAD_FD, F_SETOWN_EX, &owner);
  SYS_NUMBER(call, fd, F_SETSIG, SIGUSR1);
  SYS_NUMBER(call, fd, F_GETSIG);
  SYS_NUMBER(call, fd, F_SETSIG, 0);
  SYS_NUMBER(call, fd, F_GETSIG);
}

static void special_files(long call) {
  close(create_file("leased", ""));
  const int leased = open("leased", O_RDONLY);
  SYS_NUMBER(call, leased, F_GETLEASE);
  SYS_NUMBER(call, leased, F_SETLEASE, F_RDLCK);
  SYS_NUMBER(call, leased, F_GETLEASE);
  SYS_NUMBER(call, leased, F_SETLEASE, F_UNLCK);
  uint16_t delegation[4] = {0, 0, F_RDLCK};
  SYS_NUMBER(call, leased, SETDELEG, delegation);
  SYS_NUMBER(call, leased, GETDELEG, delegation);
  for (uint64_t hint = 0; hint < 7; ++hint) SYS_NUMBER(call, leased, F_SET_RW_HINT, &hint);
  SYS_NUMBER(call, leased, F_GET_RW_HINT, &(uint64_t){0});
  close(leased);

  int ends[2];
  require(pipe(ends) == 0, "pipe");
  SYS_NUMBER(call, ends[0], F_SETPIPE_SZ, 8192);
  SYS_NUMBER(call, ends[0], F_GETPIPE_SZ);
  const int sealed = memfd_create("sealed", MFD_ALLOW_SEALING);
  SYS_NUMBER(call, sealed, F_GET_SEALS);
  SYS_NUMBER(call, sealed, F_ADD_SEALS, F_SEAL_GROW | F_SEAL_SEAL);
  SYS_NUMBER(call, sealed, F_GET_SEALS);
}

static void every_command(long call) {
  for (int command = 0; command < 40; ++command) SYS_NUMBER(call, BAD_FD, command, BAD_POINTER);
  for (int command = 0; command < 20; ++command) {
    SYS_NUMBER(call, BAD_FD, FIRST_LINUX_COMMAND + command, NULL);
  }
  FOR_EACH_PATTERN(flags) {
    SYS_NUMBER(call, BAD_FD, F_SETFD, flags);
    SYS_NUMBER(call, BAD_FD, F_NOTIFY, flags);
    SYS_NUMBER(call, BAD_FD, F_ADD_SEALS, flags);
  }
}

static void use(long call) {
  const int fd = create_file("file", "text");
  descriptors(call, fd);
  locks(call, fd);
  owners(call, fd);
  special_files(call);
  every_command(call);
}

int main(void) {
  enter_scratch_directory();
  enter_private_tmpfs();
  use(__NR_fcntl);
#ifdef __i386__
  use(__NR_fcntl64);
#endif
  SYS(flock, create_file("locked", ""), LOCK_EX | LOCK_NB);
  FOR_EACH_PATTERN(flags) SYS(flock, BAD_FD, flags);
  return 0;
}
