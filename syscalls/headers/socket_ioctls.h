// Lets a description name a whole ifreq as one member.
#pragma once

#include <linux/if.h>

struct interface_request {
  struct ifreq request;
};
