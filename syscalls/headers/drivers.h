// What the headers of drivers expect from a C library or a hypervisor's headers.
#pragma once

#include <linux/time.h>

typedef long time_t;
typedef unsigned short u_short;
typedef unsigned long u_long, ino_t;
typedef char* caddr_t;
typedef __u16 domid_t;
typedef __u32 grant_ref_t;

// Arguments for which the headers have no struct.
struct word_pair {
  __u32 first, second;
};

struct long_pair {
  __u64 first, second;
};

struct counted_words {
  __u32 count, words[0];
};
