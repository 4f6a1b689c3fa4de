// What the kernel's headers expect from a C library. Included before all others.
#pragma once

#include <linux/posix_types.h>
#include <linux/socket.h>
#include <linux/types.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef __kernel_pid_t pid_t;
typedef __kernel_sa_family_t sa_family_t;

struct sockaddr {
  sa_family_t sa_family;
  char sa_data[14];
};

#define sockaddr_storage __kernel_sockaddr_storage
