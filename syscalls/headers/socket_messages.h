// What a control message of type IP_RECVERR holds.
#pragma once

#include <linux/in.h>
#include <linux/time.h>
#include <linux/time_types.h>
// After the times, which it needs.
#include <linux/errqueue.h>

struct ip_error {
  struct sock_extended_err error;
  struct sockaddr_in offender;
};
