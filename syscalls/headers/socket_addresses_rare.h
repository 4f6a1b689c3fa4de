// Addresses that the kernel's headers keep from programs.
#pragma once

#include <linux/types.h>

struct sockaddr_hci {
  __u16 hci_family, hci_dev, hci_channel;
};

struct sockaddr_sco {
  __u16 sco_family;
  __u8 sco_bdaddr[6];
};

struct sockaddr_rc {
  __u16 rc_family;
  __u8 rc_bdaddr[6], rc_channel;
};

struct sockaddr_l2 {
  __u16 l2_family, l2_psm;
  __u8 l2_bdaddr[6];
  __u16 l2_cid;
  __u8 l2_bdaddr_type;
};

struct pan_address {
  int addr_type;
  __u16 pan_id;
  union {
    __u8 hwaddr[8];
    __u16 short_addr;
  };
};

struct sockaddr_ieee802154 {
  __u16 family;
  struct pan_address addr;
};
