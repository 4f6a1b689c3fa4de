// The ioctls of terminals, on a pseudo-terminal of our own, and those that any descriptor takes.
#include <asm/ioctls.h>
#include <asm/termbits.h>
#include <linux/serial.h>
#include <signal.h>

#include "conformance.h"

static int open_terminal(int* master) {
  int number = 0;
  *master = SYS(openat, AT_FDCWD, "/dev/ptmx", O_RDWR | O_NOCTTY);
  SYS(ioctl, *master, TIOCSPTLCK, &number);
  SYS(ioctl, *master, TIOCGPTN, &number);
  const int terminal = SYS(ioctl, *master, TIOCGPTPEER, O_RDWR | O_NOCTTY);
  require(terminal >= 0, "a pseudo-terminal");
  return terminal;
}

static void modes(int terminal) {
  static const unsigned requests[][4] = {{TCGETS, TCSETS, TCSETSW, TCSETSF},
                                         {TCGETS2, TCSETS2, TCSETSW2, TCSETSF2},
                                         {TCGETA, TCSETA, TCSETAW, TCSETAF}};
  const int null = SYS(openat, AT_FDCWD, "/dev/null", O_RDONLY);
  for (int kind = 0; kind < 3; ++kind) {
    struct termios2 mode = {0};
    for (int i = 0; i < 4; ++i) SYS(ioctl, terminal, requests[kind][i], &mode);
    for (int i = 0; i < 4; ++i) SYS(ioctl, null, requests[kind][i], &mode);
    for (int fill = 0; fill < 256; fill += 51) {
      SYS(ioctl, BAD_FD, requests[kind][1], memset(&mode, fill, sizeof mode));
    }
    SYS(ioctl, terminal, requests[kind][0], NULL);
    SYS(ioctl, terminal, requests[kind][1], BAD_POINTER);
    SYS(ioctl, terminal, requests[kind][1], at_page_end(8));
  }
  for (unsigned i = 0; i < 32; ++i) {
    const struct termios mode = {1u << i, 1u << i, (i & 15) | (i & 16) << 8, 1u << i, i};
    SYS(ioctl, BAD_FD, TCSETS, &mode);
  }
  struct termios locked;
  SYS(ioctl, terminal, TIOCGLCKTRMIOS, &locked);
  SYS(ioctl, terminal, TIOCSLCKTRMIOS, &locked);
}

static void queues_and_lines(int terminal, int master) {
  unsigned short size[4] = {24, 80, 640, 65535};
  SYS(ioctl, terminal, TIOCSWINSZ, size);
  SYS(ioctl, terminal, TIOCGWINSZ, size);
  for (long action = -1; action < 5; ++action) {
    SYS(ioctl, terminal, TCXONC, action);
    SYS(ioctl, terminal, TCFLSH, action);
  }
  static const unsigned with_int[] = {
      TIOCOUTQ,   FIONREAD, TIOCGETD, TIOCSETD, TIOCGSOFTCAR, TIOCSSOFTCAR, TIOCGEXCL,
      TIOCGPTLCK, TIOCPKT,  TIOCGPKT, FIONBIO,  FIOASYNC,     TIOCMGET,     TIOCMBIS,
      TIOCMBIC,   TIOCMSET, TIOCGDEV, FIOQSIZE, TIOCSERGETLSR};
  for (size_t i = 0; i < sizeof with_int / sizeof *with_int; ++i) {
    SYS(ioctl, master, with_int[i], (int[2]){0});
    SYS(ioctl, BAD_FD, with_int[i], &(int){-1});
    SYS(ioctl, BAD_FD, with_int[i], NULL);
  }
  SYS(ioctl, terminal, TCSBRK, 1);
  SYS(ioctl, terminal, FIOCLEX);
  SYS(ioctl, terminal, FIONCLEX);
  SYS(ioctl, BAD_FD, TIOCSTI, "typed");
}

static void session(void) {
  int master;
  const int terminal = open_terminal(&master);
  int id = 0;
  signal(SIGHUP, SIG_IGN);
  SYS(setsid);
  SYS(ioctl, terminal, TIOCGPGRP, &id);
  SYS(ioctl, terminal, TIOCSCTTY, 0);
  SYS(ioctl, terminal, TIOCGSID, &id);
  SYS(ioctl, terminal, TIOCGPGRP, &id);
  SYS(ioctl, terminal, TIOCSPGRP, &id);
}

static void names(void) {
  for (unsigned request = 0x5400; request <= 0x5461; ++request) SYS(ioctl, BAD_FD, request, 1);
  static const unsigned sized[] = {TIOCSIG,    TIOCGISO7816, TIOCSISO7816, 0,
                                   0x40ee1234, 0x80ee1234,   ~0u};
  for (size_t i = 0; i < sizeof sized / sizeof *sized; ++i) SYS(ioctl, BAD_FD, sized[i], -1);
}

int main(void) {
  enter_scratch_directory();
  int master;
  const int terminal = open_terminal(&master);
  modes(terminal);
  queues_and_lines(terminal, master);
  in_child(session);
  names();
  return 0;
}
