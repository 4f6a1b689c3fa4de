// The ioctls of sockets and network interfaces.
#include <linux/sockios.h>
#include <net/if_arp.h>

#include "network.h"

static void every_command(void) {
  struct ifreq request;
  memcpy(&request, counting_bytes(), sizeof request);
  strcpy(request.ifr_name, "name");
  request.ifr_addr.sa_family = AF_INET;
  for (int command = 0x8900; command <= 0x89b2; ++command) {
    if (command != SIOCGIFCONF) SYS(ioctl, BAD_FD, command, &request);
  }
  const unsigned others[] = {SIOCPROTOPRIVATE, SIOCDEVPRIVATE, SIOCDEVPRIVATE + 1, SIOCGSTAMP_NEW};
  for (size_t i = 0; i < COUNT(others); ++i) SYS(ioctl, BAD_FD, others[i], &request);
  const int kinds[] = {ARPHRD_NETROM, ARPHRD_ETHER, ARPHRD_INFINIBAND, ARPHRD_PPP, ARPHRD_SIT, 999};
  for (size_t i = 0; i < COUNT(kinds); ++i) {
    request.ifr_hwaddr.sa_family = kinds[i];
    SYS(ioctl, BAD_FD, SIOCSIFHWADDR, &request);
  }
  memset(request.ifr_name, 'n', sizeof request.ifr_name);
  SYS(ioctl, BAD_FD, SIOCGIFMTU, &request);
  SYS(ioctl, BAD_FD, SIOCGIFMTU, at_page_end(sizeof request - 1));
  SYS(ioctl, BAD_FD, SIOCSIFMTU, NULL);
}

static void loopback(int control) {
  const int queries[] = {SIOCGIFFLAGS,   SIOCGIFADDR,   SIOCGIFDSTADDR, SIOCGIFBRDADDR,
                         SIOCGIFNETMASK, SIOCGIFMETRIC, SIOCGIFMTU,     SIOCGIFHWADDR,
                         SIOCGIFTXQLEN,  SIOCGIFMAP,    SIOCGIFINDEX};
  for (size_t i = 0; i < COUNT(queries); ++i) {
    struct ifreq request = {.ifr_name = "lo"};
    SYS(ioctl, control, queries[i], &request);
  }
  struct ifreq request = {.ifr_ifindex = 1};
  SYS(ioctl, control, SIOCGIFNAME, &request);
  SYS(ioctl, BAD_FD, SIOCBRADDIF, &request);
  request.ifr_mtu = 1400;
  SYS(ioctl, control, SIOCSIFMTU, &request);

  int owner = getpid();
  SYS(ioctl, control, SIOCSPGRP, &owner);
  SYS(ioctl, control, FIOGETOWN, &owner);
  SYS(ioctl, SYS(socket, AF_INET, SOCK_STREAM, 0), SIOCATMARK, &owner);
}

static void lists(int control) {
  struct ifreq entries[4] = {0};
  const int rooms[] = {sizeof entries, sizeof entries[0], 50, 0, -40};
  for (size_t i = 0; i < COUNT(rooms); ++i) {
    struct ifconf list = {rooms[i], {.ifcu_req = entries}}, counted = {rooms[i], {NULL}};
    SYS(ioctl, BAD_FD, SIOCGIFCONF, &list);
    SYS(ioctl, control, SIOCGIFCONF, &list);
    SYS(ioctl, control, SIOCGIFCONF, &counted);
  }
  SYS(ioctl, control, SIOCGIFCONF, BAD_POINTER);
}

int main(void) {
  enter_private_network();
  const int control = SYS(socket, AF_INET, SOCK_DGRAM, 0);
  every_command();
  loopback(control);
  lists(control);
  return 0;
}
