// seccomp, Landlock and LSM attributes. Restrictions apply to children of this program alone.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "conformance.h"

static void filters(void) {
  struct sock_filter code[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                               BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 9999, 0, 1),
                               BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 1),
                               BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  struct sock_fprog program = {4, code};
  SYS(seccomp, SECCOMP_SET_MODE_FILTER, 0xfff, &program);
  SYS(prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
  const int listener =
      SYS(seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);
  SYS(ioctl, listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &(uint64_t){7});
  SYS(ioctl, listener, SECCOMP_IOCTL_NOTIF_SEND, (&(struct seccomp_notif_resp){7, -1, -2, 1}));
  SYS(ioctl, listener, SECCOMP_IOCTL_NOTIF_ADDFD,
      (&(struct seccomp_notif_addfd){7, 1, 0, 9, O_CLOEXEC}));

  static struct sock_filter every[256];
  for (int i = 0; i < 256; ++i) every[i] = (struct sock_filter){i, 0, 0, i << 16};
  // The reference for 32-bit structs is older than the last jump code.
  for (int i = 0; i < (sizeof(long) == 8 ? 256 : 224); i += 32) {
    SYS(seccomp, SECCOMP_SET_MODE_FILTER, 0x800, (&(struct sock_fprog){32, every + i}));
  }
  SYS(seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL);
  SYS(seccomp, SECCOMP_SET_MODE_STRICT, 1, BAD_POINTER);
  SYS(seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &(unsigned){SECCOMP_RET_LOG});
  SYS(seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &(unsigned){5});
  SYS(seccomp, SECCOMP_GET_NOTIF_SIZES, 0, &(struct seccomp_notif_sizes){0});
  SYS(seccomp, 77, 1, 2);
}

static void landlock(void) {
  const uint64_t all[8] = {~0ull, ~0ull, ~0ull, ~0ull, ~0ull, ~0ull, 1};
  for (size_t size = 0; size <= 56; size += 8) SYS(landlock_create_ruleset, all, size, 0);
  SYS(landlock_create_ruleset, NULL, 0, 1);
  SYS(landlock_create_ruleset, BAD_POINTER, 8, 0xf0);
  const int rules = SYS(landlock_create_ruleset, &(uint64_t){1}, 8, 0);
  const uint64_t beneath[] = {1, SYS(openat, AT_FDCWD, ".", O_PATH)};
  for (int type = 0; type < 4; ++type) SYS(landlock_add_rule, rules, type, beneath, 0);
  SYS(landlock_add_rule, BAD_FD, 1, NULL, 0xff);
  SYS(landlock_restrict_self, rules, 0);
  SYS(landlock_restrict_self, BAD_FD, 0xf0);
}

static void modules(void) {
  uint64_t buffer[64] = {0};
  SYS(lsm_list_modules, buffer, &(unsigned){sizeof buffer}, 0);
  SYS(lsm_list_modules, buffer, &(unsigned){0}, 0);
  SYS(lsm_list_modules, NULL, NULL, 1);
  for (int attribute = 99; attribute < 107; ++attribute) {
    SYS(lsm_get_self_attr, attribute, buffer, &(unsigned){sizeof buffer}, 0);
  }
  uint64_t context[] = {999, 1, 40, 4, 0x636261};
  SYS(lsm_get_self_attr, 100, context, &(unsigned){sizeof context}, 1);
  for (size_t size = 24; size <= 40; size += 8) SYS(lsm_set_self_attr, 100, context, size, 1);
}

int main(void) {
  enter_scratch_directory();
  in_child(filters);
  in_child(landlock);
  modules();
  return 0;
}
