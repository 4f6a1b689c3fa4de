// Syscalls that arm64 never had, since newer ones do their work. There, SYS() leaves them out.
#pragma once

enum { NOT_ON_THIS_ABI = -2 };

#ifdef __aarch64__
#define __NR_access NOT_ON_THIS_ABI
#define __NR_alarm NOT_ON_THIS_ABI
#define __NR_chmod NOT_ON_THIS_ABI
#define __NR_chown NOT_ON_THIS_ABI
#define __NR_creat NOT_ON_THIS_ABI
#define __NR_dup2 NOT_ON_THIS_ABI
#define __NR_epoll_create NOT_ON_THIS_ABI
#define __NR_epoll_wait NOT_ON_THIS_ABI
#define __NR_eventfd NOT_ON_THIS_ABI
#define __NR_fork NOT_ON_THIS_ABI
#define __NR_futimesat NOT_ON_THIS_ABI
#define __NR_getdents NOT_ON_THIS_ABI
#define __NR_getpgrp NOT_ON_THIS_ABI
#define __NR_inotify_init NOT_ON_THIS_ABI
#define __NR_lchown NOT_ON_THIS_ABI
#define __NR_link NOT_ON_THIS_ABI
#define __NR_lstat NOT_ON_THIS_ABI
#define __NR_mkdir NOT_ON_THIS_ABI
#define __NR_mknod NOT_ON_THIS_ABI
#define __NR_open NOT_ON_THIS_ABI
#define __NR_pause NOT_ON_THIS_ABI
#define __NR_pipe NOT_ON_THIS_ABI
#define __NR_poll NOT_ON_THIS_ABI
#define __NR_readlink NOT_ON_THIS_ABI
#define __NR_rename NOT_ON_THIS_ABI
#define __NR_rmdir NOT_ON_THIS_ABI
#define __NR_select NOT_ON_THIS_ABI
#define __NR_signalfd NOT_ON_THIS_ABI
#define __NR_stat NOT_ON_THIS_ABI
#define __NR_symlink NOT_ON_THIS_ABI
#define __NR_sysfs NOT_ON_THIS_ABI
#define __NR_time NOT_ON_THIS_ABI
#define __NR_unlink NOT_ON_THIS_ABI
#define __NR_ustat NOT_ON_THIS_ABI
#define __NR_utime NOT_ON_THIS_ABI
#define __NR_utimes NOT_ON_THIS_ABI
#endif
