// Calls about the whole machine. Those that would change it are made without privilege.
#include <linux/kexec.h>
#include <linux/reboot.h>
#include <sys/random.h>

#include "conformance.h"

static char room[512];

static void harmless(void) {
  SYS(sysinfo, room);
  SYS(sysinfo, BAD_POINTER);
  SYS(uname, room);
  SYS(uname, BAD_POINTER);
  SYS(getrandom, room, 40, GRND_NONBLOCK);
  SYS(getrandom, room, 1, -1);
  SYS(syslog, 10);
  SYS(sysfs, 3);
  SYS(sysfs, 99, 1, 2);
#ifdef __i386__
  SYS(olduname, room);
  SYS(olduname, BAD_POINTER);
  SYS(oldolduname, room);
  SYS(oldolduname, BAD_POINTER);
#endif
}

static void own_names(void) {
  isolate();
  SYS(sethostname, "host", 4);
  SYS(sethostname, room, 65);
  SYS(setdomainname, "domain", 7);
  SYS(setdomainname, BAD_POINTER, 1);
}

static void refused(void) {
  drop_privilege();
  for (int action = 5; action < 10; ++action) SYS(syslog, action, NULL, action);
  SYS(syslog, 8, NULL, 99);
  SYS(syslog, 3, room, -1);
  SYS(syslog, 99, room, 1);
  SYS(reboot, 0, 0, 1);
  SYS(reboot, LINUX_REBOOT_MAGIC1, 0, LINUX_REBOOT_CMD_RESTART2, "why");
  SYS(reboot, 0, LINUX_REBOOT_MAGIC2B, LINUX_REBOOT_CMD_CAD_ON);
  SYS(init_module, room, 3, "a=1");
  SYS(finit_module, BAD_FD, "a=1", -1);
  SYS(delete_module, "no such module", O_NONBLOCK);
  const struct kexec_segment segment = {room, 1, room, 2};
  SYS(kexec_load, 1, 1, &segment, KEXEC_ARCH_ARM | KEXEC_ON_CRASH);
  SYS(kexec_load, 1, 17, &segment, -1);
#ifndef __i386__
  SYS(kexec_file_load, BAD_FD, BAD_FD, 6, "quiet", -1);
#endif
  SYS(vhangup);
}

int main(void) {
  harmless();
  in_child(own_names);
  refused();
}
