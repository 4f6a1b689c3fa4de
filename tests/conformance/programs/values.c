// The edges of each kind of value: limits of strings and arrays, unknown bits, odd results.
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/uio.h>
#include <sys/utsname.h>

#include "conformance.h"

static char* letters(size_t count, int terminated) {
  return memset(at_page_end(count + terminated), 'a', count);
}

static void strings(void) {
  for (size_t length = PATH_MAX - 1; length <= PATH_MAX + 1; ++length) {
    SYS(chdir, letters(length, 1));
    SYS(chdir, letters(length, 0));
  }
  SYS(chdir, letters(3, 0));
  for (size_t length = 31; length <= 33; ++length) {
    const char* words[] = {letters(length, 1), letters(length - 1, 0), BAD_POINTER, "", NULL};
    SYS(execve, "missing", words, words + 3);
    SYS(execve, "missing", ((const char*[]){letters(length, 0), NULL}), NULL);
    SYS(write, BAD_FD, letters(length, 0), length);
  }
  SYS(write, BAD_FD, letters(31, 0), 100);
  SYS(write, BAD_FD, letters(33, 0), 100);
  SYS(write, BAD_FD, "tab\t \"quote\" \\", 14);
  SYS(write, BAD_FD, "caf\303\251\n", 6);
  SYS(chdir, "caf\303\251\n");
  SYS(write, BAD_FD, BAD_POINTER, 0);
  SYS(write, BAD_FD, NULL, 0);
}

static void arrays(void) {
  const char* words[35] = {NULL};
  SYS(execve, "missing", words, words);
  for (int count = 0; count < 34; ++count) {
    words[count] = "w";
    if (count >= 30) SYS(execve, "missing", words, words);
  }
  const void* unterminated = copy_to_page_end(words, 2 * sizeof *words);
  SYS(execve, "missing", unterminated, unterminated);
  SYS(execve, "missing", BAD_POINTER, BAD_POINTER);

  struct iovec parts[34];
  for (int i = 0; i < 34; ++i) parts[i] = (struct iovec){"ab", 2};
  for (int count = 32; count <= 33; ++count) SYS(writev, BAD_FD, parts, count);
  SYS(writev, BAD_FD, parts, 0);
  SYS(writev, BAD_FD, NULL, 0);
  SYS(writev, BAD_FD, BAD_POINTER, 0);
  SYS(writev, BAD_FD, BAD_POINTER, 1);
  SYS(writev, BAD_FD, copy_to_page_end(parts, sizeof *parts), 2);
  SYS(readv, BAD_FD, parts, 2);
}

static void shared_lengths(void) {
  int ends[2];
  char room[3][40] = {{0}};
  const struct iovec sent[] = {{"one", 3}, {"", 0}, {letters(40, 0), 40}};
  const struct iovec received[] = {{room[0], 2}, {room[1], 40}, {room[2], 40}, {room[2], 40}};
  SYS(pipe2, ends, 0);
  SYS(writev, ends[1], sent, 3);
  struct pollfd waits[] = {{ends[0], POLLIN}, {-1, POLLIN}, {ends[1], POLLIN}};
  SYS(poll, waits, 3, 0);
  SYS(readv, ends[0], received, 4);
  SYS(poll, waits, 3, 0);
  SYS(write, ends[1], "data", 4);
  SYS(read, ends[0], room, sizeof room);
  SYS(fcntl, ends[0], F_GETFL);
  SYS(fcntl, ends[0], F_GETFD);
  SYS(fcntl, ends[0], F_SETFD, FD_CLOEXEC);
  SYS(fcntl, ends[0], F_GETFD);
}

static void constants(void) {
  SYS(lseek, BAD_FD, -1, 99);
  SYS(access, "missing", 0x40);
  SYS(access, "missing", 0x44);
  SYS(openat, BAD_FD, "missing", 0x40000000 | O_RDWR | O_CREAT, 07);
  SYS(openat, AT_FDCWD, "missing/file", O_ACCMODE | O_TMPFILE, 0177777);
  SYS(pipe2, NULL, 0x40000000);
  SYS(mprotect, 1, 0, 0);
  SYS(kill, INT_MAX, 0);
  SYS(kill, INT_MAX, 34);
  SYS(kill, INT_MAX, 65);
  SYS(umask, 0);
  SYS(umask, 022);
  struct utsname names;
  SYS(uname, &names);
  SYS_NUMBER(9999, 1, 2, 3);
  SYS_NUMBER(-1, 1, 2, 3);
}

int main(void) {
  enter_scratch_directory();
  strings();
  arrays();
  shared_lengths();
  constants();
}
