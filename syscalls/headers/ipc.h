// System V IPC, with a message as it really is: of any length.
#pragma once

#include <linux/ipc.h>
#include <linux/msg.h>
#include <linux/sem.h>
#include <linux/shm.h>

struct message {
  __kernel_long_t mtype;
  char mtext[];
};
