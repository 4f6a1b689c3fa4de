// Syscall numbers that are newer than the installed kernel headers.
#pragma once

#include <asm/unistd.h>

#if defined(__x86_64__) && defined(__ILP32__)
#define NUMBER(n) (__X32_SYSCALL_BIT + (n))
#else
#define NUMBER(n) (n)
#endif

#if defined(__x86_64__) && !defined(__ILP32__)
#define __NR_uretprobe 335
#define __NR_uprobe 336
#endif

#ifdef __riscv
#define __NR_riscv_hwprobe 258
#define __NR_riscv_flush_icache 259
#endif

#define __NR_cachestat NUMBER(451)
#define __NR_fchmodat2 NUMBER(452)
#define __NR_map_shadow_stack NUMBER(453)
#define __NR_futex_wake NUMBER(454)
#define __NR_futex_wait NUMBER(455)
#define __NR_futex_requeue NUMBER(456)
#define __NR_statmount NUMBER(457)
#define __NR_listmount NUMBER(458)
#define __NR_lsm_get_self_attr NUMBER(459)
#define __NR_lsm_set_self_attr NUMBER(460)
#define __NR_lsm_list_modules NUMBER(461)
#define __NR_mseal NUMBER(462)
#define __NR_setxattrat NUMBER(463)
#define __NR_getxattrat NUMBER(464)
#define __NR_listxattrat NUMBER(465)
#define __NR_removexattrat NUMBER(466)
#define __NR_open_tree_attr NUMBER(467)
#define __NR_file_getattr NUMBER(468)
#define __NR_file_setattr NUMBER(469)
#define __NR_listns NUMBER(470)
#define __NR_rseq_slice_yield NUMBER(471)
