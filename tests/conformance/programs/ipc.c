// System V IPC and POSIX message queues, in a namespace of their own.
#include <mqueue.h>
#include <signal.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#include "conformance.h"

enum { IPC_64 = 0x100 };

static const struct {
  long type;
  char text[8];
} message = {7, "message"};
static const struct sembuf steps[] = {{0, 2, SEM_UNDO}, {1, 0, IPC_NOWAIT}};
static const long no_wait[2];
__attribute__((unused)) static const int64_t no_wait64[2];
static long room[64];

// Removal comes last, and a command that sets reads what the one before it got.
static const int commands[] = {IPC_STAT, IPC_SET, IPC_INFO, 11, 12, 13, 14, 15, 18, 19, 20, 99};

static void direct_calls(void) {
  const int segment = SYS(shmget, IPC_PRIVATE, PAGE_BYTES, IPC_CREAT | 0600);
  const int set = SYS(semget, 0x1234, 2, IPC_CREAT | IPC_EXCL | 0600);
  const int queue = SYS(msgget, IPC_PRIVATE, 0600);
  SYS(shmget, -1, -1, -1);
  SYS(semget, -1, -1, -1);
  SYS(msgget, 1, 0);
  SYS(shmdt, SYS(shmat, segment, NULL, SHM_RDONLY));
  SYS(shmat, -1, 1, -1);
  SYS(shmdt, 1);
  SYS(msgsnd, queue, &message, 7, 0);
  SYS(msgsnd, -1, BAD_POINTER, 7, -1);
  SYS(msgrcv, queue, room, 16, -9, IPC_NOWAIT);
  SYS(msgrcv, queue, room, 16, 0, IPC_NOWAIT);
#ifdef __i386__
  SYS(semtimedop_time64, set, steps, 2, no_wait64);
  SYS(semtimedop_time64, -1, BAD_POINTER, 2, NULL);
#else
  SYS(semop, set, steps, 2);
  SYS(semop, -1, BAD_POINTER, 1);
  SYS(semtimedop, set, steps, 2, no_wait);
  SYS(semtimedop, -1, steps, 0, NULL);
#endif
  for (size_t i = 0; i < sizeof commands / sizeof *commands; ++i)
    SYS(shmctl, segment, commands[i], room);
  for (size_t i = 0; i < sizeof commands / sizeof *commands; ++i)
    SYS(msgctl, queue, commands[i], room);
  for (size_t i = 0; i < sizeof commands / sizeof *commands; ++i)
    SYS(semctl, set, 0, commands[i], room);
  SYS(semctl, set, 0, SETVAL, 5);
  SYS(shmctl, -1, IPC_64 | IPC_SET, BAD_POINTER);
  SYS(shmctl, segment, IPC_RMID, NULL);
  SYS(msgctl, queue, IPC_RMID, NULL);
  SYS(semctl, set, 0, IPC_RMID, NULL);
}

#ifdef __i386__
enum { SEMOP = 1, SEMGET, SEMCTL, SEMTIMEDOP, MSGSND = 11, MSGRCV, MSGGET, MSGCTL };
enum { SHMAT = 21, SHMDT, SHMGET, SHMCTL };

static void multiplexed_calls(void) {
  const int segment = SYS(ipc, SHMGET, IPC_PRIVATE, PAGE_BYTES, 0600);
  const int set = SYS(ipc, SEMGET, IPC_PRIVATE, 2, 0600);
  const int queue = SYS(ipc, MSGGET, IPC_PRIVATE, 0600);
  void* attached = NULL;
  SYS(ipc, SHMAT, segment, SHM_RDONLY, &attached, NULL);
  SYS(ipc, SHMAT, -1, 0, &attached, 1);
  SYS(ipc, SHMDT, 0, 0, 0, attached);
  SYS(ipc, SEMOP, set, 2, 0, steps);
  SYS(ipc, SEMOP, -1, 2, 0, steps);
  SYS(ipc, SEMTIMEDOP, set, 2, 0, steps, no_wait);
  SYS(ipc, SEMTIMEDOP, -1, 2, 0, steps, no_wait);
  const long old_arguments[] = {(long)room, 7};
  SYS(ipc, MSGSND, queue, 7, 0, &message);
  SYS(ipc, MSGRCV, queue, 16, IPC_NOWAIT, old_arguments);
  SYS(ipc, MSGRCV, queue, 16, IPC_NOWAIT, old_arguments);
  SYS(ipc, MSGRCV, queue, 16, IPC_NOWAIT, BAD_POINTER);
  SYS(ipc, 1 << 16 | MSGRCV, queue, 16, IPC_NOWAIT, room, 7);
  const void* buffer = room;
  for (int version = IPC_64; version >= 0; version -= IPC_64) {
    SYS(ipc, SHMCTL, segment, version | IPC_STAT, 0, room);
    SYS(ipc, MSGCTL, queue, version | IPC_STAT, 0, room);
    memset(room, 0, sizeof room);
    SYS(ipc, SEMCTL, set, 0, version | IPC_STAT, &buffer);
  }
  SYS(ipc, SEMCTL, set, 0, IPC_64 | GETVAL, &buffer);
  SYS(ipc, SEMCTL, set, 0, IPC_64 | IPC_STAT, BAD_POINTER);
  SYS(ipc, 99, 1, 2, 3, 4, 5);
  SYS(ipc, 2 << 16 | 99, 1, 2, 3, 4, 5);
}
#endif

static void posix_queues(void) {
  struct mq_attr limits = {.mq_maxmsg = 2, .mq_msgsize = 16};
  const int queue = SYS(mq_open, "queue", O_RDWR | O_CREAT, 0600, &limits);
  SYS(mq_open, "missing", O_RDONLY);
  const struct mq_attr not_blocking = {.mq_flags = O_NONBLOCK};
  SYS(mq_getsetattr, queue, &not_blocking, &limits);
  SYS(mq_getsetattr, BAD_FD, NULL, &limits);
  unsigned priority = 0;
  SYS(mq_timedsend, queue, "hello", 5, 3, no_wait);
  SYS(mq_timedsend, BAD_FD, "hello", 5, -1, NULL);
  for (int i = 0; i < 2; ++i) SYS(mq_timedreceive, queue, room, 16, &priority, no_wait);
#ifdef __i386__
  SYS(mq_timedsend_time64, queue, "hello", 5, 3, no_wait64);
  SYS(mq_timedsend_time64, BAD_FD, "hello", 5, 3, no_wait64);
  for (int i = 0; i < 2; ++i) SYS(mq_timedreceive_time64, queue, room, 16, NULL, no_wait64);
#endif
  const struct sigevent silently = {.sigev_notify = SIGEV_NONE};
  SYS(mq_notify, queue, &silently);
  SYS(mq_notify, BAD_FD, NULL);
  for (int i = 0; i < 2; ++i) SYS(mq_unlink, "queue");
}

int main(void) {
  isolate();
  direct_calls();
#ifdef __i386__
  multiplexed_calls();
#endif
  posix_queues();
}
