// Starting, waiting for and comparing processes, and their namespaces.
#include <linux/kcmp.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/resource.h>

#include "conformance.h"

static pid_t exiting(long child, int status) {
  if (child == 0) SYS(exit, status);
  return child;
}

static void reap(long child) {
  int status = 0;
  SYS(wait4, exiting(child, 3), &status, __WALL);
}

static void cloning(void) {
  int id = 0;
  reap(SYS(fork));
  const pid_t child = vfork();
  if (child == 0) _exit(0);
  reap(child);
  reap(SYS(clone, SIGCHLD | CLONE_PARENT_SETTID, 0, &id));
  reap(SYS(clone, SIGCHLD | CLONE_PIDFD | CLONE_FS, 0, &id));
  SYS(clone, -1, 1, 2, 3, 4);
  SYS(clone, CLONE_THREAD | 34);
  SYS(clone, CLONE_SIGHAND | 200);

  int pidfd = 0;
  struct clone_args args = {.flags = CLONE_PIDFD | CLONE_PARENT_SETTID,
                            .pidfd = (uintptr_t)&pidfd,
                            .parent_tid = (uintptr_t)&id,
                            .exit_signal = SIGCHLD};
  reap(SYS(clone3, &args, sizeof args));
  reap(SYS(clone3, &(struct clone_args){.exit_signal = SIGCHLD}, CLONE_ARGS_SIZE_VER0));
  const pid_t ids[40] = {1, 2};
  args = (struct clone_args){-1, 1, 2, 3, 200, 5, 6, 7, (uintptr_t)ids, 2, BAD_FD};
  for (size_t size = 56; size <= sizeof args; size += 8) SYS(clone3, &args, size);
  args.set_tid_size = 33;
  SYS(clone3, &args, sizeof args);
  SYS(clone3, &(uint64_t[12]){[11] = 0x1234}, 96);
  SYS(clone3, at_page_end(sizeof args), 96);
  SYS(clone3, at_page_end(60), 64);
  SYS(clone3, NULL, 64);
}

static void without_processes(void) {
  drop_privilege();
  SYS(setrlimit, RLIMIT_NPROC, (&(struct rlimit){0, 0}));
  exiting(SYS(fork), 0);
  if (vfork() == 0) _exit(0);
}

static void executing(void) {
  char* const arguments[] = {"true", "two words", NULL};
  SYS(execve, "missing", arguments, arguments);
  SYS(execve, NULL, BAD_POINTER, BAD_POINTER);
  SYS(execveat, BAD_FD, "", arguments, NULL, -1);
  SYS(execveat, AT_FDCWD, "/proc/self/exe", arguments, arguments + 1, 0);
}

static void waiting(void) {
  int status = 0;
  siginfo_t info;
  struct rusage usage;
  const pid_t child = fork();
  if (child == 0) SYS(kill, getpid(), SIGSTOP);
  SYS(waitid, P_PID, child, &info, WSTOPPED | WNOWAIT, &usage);
  SYS(wait4, child, &status, WUNTRACED, &usage);
  SYS(wait4, -1, &status, WNOHANG, &usage);
  SYS(waitid, P_ALL, 0, &info, WEXITED | WNOHANG);
  const int pidfd = SYS(pidfd_open, child, 0);
  SYS(process_mrelease, pidfd, 0);
  SYS(pidfd_send_signal, pidfd, SIGKILL);
  SYS(waitid, P_PIDFD, pidfd, &info, WEXITED | WNOWAIT);
  SYS(wait4, child, &status, 0);
  SYS(wait4, -1, &status, -1, &usage);
  SYS(waitid, P_PGID, 0, &info, WEXITED);
  SYS(waitid, 9, -1, BAD_POINTER, 0x100);
#ifdef __i386__
  SYS(waitpid, exiting(fork(), 7), &status, 0);
  SYS(waitpid, -1, &status, WNOHANG);
#endif
}

static void sessions(void) {
  SYS(setsid);
  SYS(setsid);
  SYS(getsid, 0);
  SYS(getsid, -1);
  SYS(getpgid, 0);
  SYS(getpgid, -1);
  SYS(setpgid, 0, -1);
  SYS(getpgrp);
  SYS(getppid);
  SYS(gettid);
  SYS(set_tid_address, NULL);
}

static void personalities(void) {
  SYS(setpgid, 0, 0);
  const unsigned tried[] = {-1, 8, 0x40000, 0x20, 0x1000, 0xffffffe, 0x4000006, 0};
  for (size_t i = 0; i < sizeof tried / sizeof *tried; ++i) SYS(personality, tried[i]);
}

static void namespaces(void) {
  SYS(unshare, CLONE_NEWUTS | CLONE_FILES);
  SYS(unshare, -1);
  SYS(unshare, 1);
  SYS(setns, open("/proc/self/ns/uts", O_RDONLY), CLONE_NEWUTS);
  SYS(setns, BAD_FD, -1);
  SYS(setns, BAD_FD, 1);
  uint64_t ids[2];
  SYS(listns, (&(uint32_t[8]){32, [4] = CLONE_NEWUSER}), ids, 1, 0);
  SYS(listns, (&(uint32_t[10]){40, 1, 2, 0, -1, 3, -1, -1, 4}), ids, 2, -1);
  SYS(listns, &(uint32_t[8]){24}, ids, 2, 0);
  SYS(listns, BAD_POINTER);
}

static void comparing(void) {
  const pid_t self = getpid();
  const int pidfd = SYS(pidfd_open, self, O_NONBLOCK);
  SYS(pidfd_open, -1, -1);
  SYS(pidfd_getfd, pidfd, BAD_FD, 1);
  const int poller = epoll_create1(0);
  for (int type = 0; type <= KCMP_TYPES; ++type) SYS(kcmp, self, self, type, pidfd, poller);
  SYS(kcmp, self, self, KCMP_EPOLL_TFD, pidfd, (&(struct kcmp_epoll_slot){poller, pidfd, 1}));
  SYS(kcmp, -1, -1, KCMP_FILE, pidfd, poller);
  SYS(pidfd_getfd, pidfd, poller, 0);
}

int main(int count, char** arguments) {
  if (count > 1 && strcmp(arguments[0], "true") == 0) return 0;
  sigset_t children;
  sigemptyset(&children);
  sigaddset(&children, SIGCHLD);
  sigprocmask(SIG_BLOCK, &children, NULL);
  cloning();
  waiting();
  in_child(without_processes);
  in_child(executing);
  in_child(sessions);
  in_child(personalities);
  in_child(namespaces);
  comparing();
  return 0;
}
