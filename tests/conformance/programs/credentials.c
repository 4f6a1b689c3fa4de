// Users, groups and capabilities. On i386 each call has a 16-bit and a 32-bit form.
#include <linux/capability.h>

#include "conformance.h"

#ifdef __i386__
#define BOTH(name, ...) (SYS(name, __VA_ARGS__), SYS(name##32, __VA_ARGS__))
#else
#define BOTH SYS
#endif

static void read_ids(void) {
  uint32_t ids[3] = {0};
  BOTH(getuid, 0);
  BOTH(geteuid, 0);
  BOTH(getgid, 0);
  BOTH(getegid, 0);
  BOTH(getresuid, ids, ids + 1, ids + 2);
  BOTH(getresgid, ids, ids + 1, ids + 2);
  BOTH(getresuid, ids, NULL, BAD_POINTER);
  BOTH(getresgid, NULL, ids, ids);
}

static void set_ids(uint32_t id) {
  BOTH(setfsgid, id);
  BOTH(setfsuid, id);
  BOTH(setresgid, id, -1, id);
  BOTH(setregid, -1, id);
  BOTH(setgid, id);
  BOTH(setresuid, -1, id, -1);
  BOTH(setreuid, id, -1);
  BOTH(setuid, id);
}

static void ids(void) {
  read_ids();
  set_ids(0);
  drop_privilege();
  read_ids();
  set_ids(0x10001);
  set_ids(0xffff);
  set_ids(-2);
}

static void groups(void) {
  uint32_t list[40];
  for (int i = 0; i < 40; ++i) list[i] = 0x10000 + i;
  BOTH(setgroups, 40, list);
  BOTH(getgroups, 40, list);
  BOTH(setgroups, 2, list);
  BOTH(getgroups, 40, list);
  BOTH(getgroups, 0, NULL);
  BOTH(getgroups, 1, list);
  BOTH(setgroups, 0, list);
  BOTH(getgroups, 1, list);
  BOTH(setgroups, -1, list);
  BOTH(setgroups, 65537, list);
  BOTH(setgroups, 3, copy_to_page_end("\xff\xff\xff\xff", 4));
  BOTH(setgroups, 1, NULL);
}

static void capabilities(void) {
  const uint32_t versions[] = {0, _LINUX_CAPABILITY_VERSION_1, _LINUX_CAPABILITY_VERSION_2,
                               _LINUX_CAPABILITY_VERSION_3};
  uint32_t sets[6] = {0};
  for (int i = 0; i < 4; ++i) {
    SYS(capget, &(uint32_t[2]){versions[i]}, NULL);
    SYS(capget, &(uint32_t[2]){versions[i]}, sets);
    SYS(capset, (&(uint32_t[2]){versions[i], -1}), (&(uint32_t[6]){3, 0, 0, 1, 1 << 20, -1}));
  }
  uint32_t header[2] = {_LINUX_CAPABILITY_VERSION_3, getpid()};
  SYS(capset, header, at_page_end(12));
  SYS(capset, header, (&(uint32_t[6]){0, 1 << CAP_KILL}));
  SYS(capset, NULL, sets);
  SYS(capset, BAD_POINTER, sets);
  SYS(capget, BAD_POINTER, sets);
}

int main(void) {
  in_child(ids);
  in_child(groups);
  in_child(capabilities);
  return 0;
}
