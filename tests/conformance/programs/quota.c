// Disk quotas. Every call that would change them names a device that does not exist.
#include <linux/dqblk_xfs.h>
#include <linux/quota.h>

#include "file_support.h"

static uint32_t block[64];

static void command(unsigned number) {
  SYS(quotactl, QCMD(number, GRPQUOTA), "missing", 2, block);
  SYS(quotactl_fd, BAD_FD, QCMD(number, USRQUOTA), -1, NULL);
}

int main(void) {
  enter_scratch_directory();
  for (int i = 0; i < 64; ++i) block[i] = i + 1;
  for (unsigned number = Q_SYNC; number <= Q_GETNEXTQUOTA + 1; ++number) command(number);
  for (unsigned number = Q_XQUOTAON; number <= Q_XGETNEXTQUOTA + 1; ++number) command(number);
  for (unsigned old = 0; old <= 0x1200; old += 0x100) SYS(quotactl, QCMD(old, 3), "missing", 0, 0);
  for (int format = 0; format < 7; ++format) {
    SYS(quotactl, QCMD((unsigned)Q_QUOTAON, PRJQUOTA), "missing", format, LONG_NAME);
  }
  const unsigned setters[] = {Q_SETINFO, Q_SETQUOTA, Q_XQUOTAON, Q_XQUOTARM, Q_XSETQLIM};
  FOR_EACH_PATTERN(flags) {
    for (int i = 0; i < 64; ++i) block[i] = flags;
    for (int i = 0; i < 5; ++i) SYS(quotactl_fd, BAD_FD, QCMD(setters[i], USRQUOTA), 0, block);
  }
  SYS(quotactl, QCMD((unsigned)Q_SYNC, USRQUOTA), NULL);
  return 0;
}
