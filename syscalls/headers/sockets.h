// Socket constants that only the C library and the kernel's private headers have.
#pragma once

#include <linux/fcntl.h>

#define SOCK_CLOEXEC O_CLOEXEC
#define SOCK_NONBLOCK O_NONBLOCK
