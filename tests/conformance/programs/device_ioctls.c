// The ioctls of devices, on a descriptor that is not open, and those of our own namespaces.
#include <linux/blkpg.h>
#include <linux/blktrace_api.h>
#include <linux/blkzoned.h>
#include <linux/fs.h>
#include <linux/kd.h>
#include <linux/loop.h>
#include <linux/nsfs.h>
#include <linux/random.h>

#include "conformance.h"

static void devices(void) {
  static unsigned words[128];
  for (int i = 0; i < 128; ++i) words[i] = i + 1;
  static const unsigned sized[] = {
      BLKBSZGET,      BLKBSZSET,     BLKGETSIZE64,  BLKGETDISKSEQ,   BLKTRACESETUP,
      BLKGETZONESZ,   BLKGETNRZONES, BLKRESETZONE,  RNDGETENTCNT,    RNDADDTOENTCNT,
      RNDADDENTROPY,  RNDZAPENTCNT,  RNDRESEEDCRNG, LOOP_SET_STATUS, LOOP_SET_STATUS64,
      LOOP_CONFIGURE, KDGKBTYPE,     KDGETMODE,     KDGKBMODE};
  for (size_t i = 0; i < sizeof sized / sizeof *sized; ++i) SYS(ioctl, BAD_FD, sized[i], words);
  for (unsigned op = BLKROSET; op <= BLKZEROOUT; ++op) SYS(ioctl, BAD_FD, op, 1);
  for (unsigned op = LOOP_SET_FD; op <= LOOP_CONFIGURE; ++op) SYS(ioctl, BAD_FD, op, 1);
  for (unsigned op = LOOP_CTL_ADD; op <= LOOP_CTL_GET_FREE; ++op) SYS(ioctl, BAD_FD, op, 1);
  for (unsigned op = 0x5600; op < 0x5610; ++op) SYS(ioctl, BAD_FD, op, 1);
  SYS(ioctl, BAD_FD, BLKDISCARD, words);
  SYS(ioctl, BAD_FD, BLKROSET, words);
  SYS(ioctl, BAD_FD, KDSKBMODE, K_UNICODE);
  SYS(ioctl, BAD_FD, LOOP_SET_STATUS64, &(struct loop_info64){.lo_file_name = "image"});
  struct blkpg_partition partition = {512, 1024, 1, "device", "volume"};
  SYS(ioctl, BAD_FD, BLKPG, (&(struct blkpg_ioctl_arg){1, 0, sizeof partition, &partition}));
}

static void namespaces(void) {
  const int own = SYS(openat, AT_FDCWD, "/proc/self/ns/mnt", O_RDONLY);
  uint64_t answer[2] = {0};
  const int owner = SYS(ioctl, own, NS_GET_USERNS);
  SYS(ioctl, own, NS_GET_PARENT);
  SYS(ioctl, own, NS_GET_NSTYPE);
  SYS(ioctl, owner, NS_GET_OWNER_UID, answer);
  SYS(ioctl, own, _IOR(NSIO, 5, uint64_t), answer);
  SYS(ioctl, own, _IOR(NSIO, 10, answer), answer);
}

int main(void) {
  enter_scratch_directory();
  devices();
  namespaces();
  return 0;
}
