/* SPDX-License-Identifier: MIT OR GPL-2.0 */
// The part of --where that the kernel decides, as a graph of tests. Each syscall's rule names its
// first test, and each test names the next by its outcome.
//
// User space decides again every call that is sent. So wherever the kernel cannot tell, the graph
// leads the way that favours sending it.
#pragma once

#ifndef __bpf__
#include <linux/types.h>
#endif

enum {
  // In place of a test's index.
  PFX_CALL_PASSES = 0,
  PFX_CALL_DROPPED = 1,
  PFX_FIRST_TEST = 2,

  PFX_MAX_TESTS = 1024,
  PFX_MAX_TEST_STEPS = 32,  // at each of a call's entry and exit
  PFX_MAX_PREFIXES = 32,
  PFX_PREFIX_WORDS = 16,
};

// In the order in which a call's life makes them known.
enum pfx_test_kind {
  PFX_TEST_REGISTER,
  PFX_TEST_PATH,          // whether the register's path starts with the prefix numbered `low`
  PFX_TEST_SOCKET_PORT,   // either end of the register's socket
  PFX_TEST_ADDRESS_PORT,  // the port in the register's sockaddr
  PFX_TEST_RESULT,        // -1 for any failure
  PFX_TEST_ERROR,
  PFX_TEST_DURATION,
};

enum pfx_test_outcome { PFX_TEST_NO, PFX_TEST_YES, PFX_TEST_CANNOT_TELL, PFX_TEST_OUTCOMES };

// A number passes if (number & mask) - low <= span. That wraps, and so serves signed numbers too.
struct pfx_test {
  __u64 mask;
  __u64 low;
  __u64 span;
  __u16 next[PFX_TEST_OUTCOMES];
  __u16 kind;
  __u16 index;       // of the register
  __u16 spare_bits;  // above the argument's width
  __u16 is_signed;
  __u16 is_pair;  // the next register holds the upper half
};

struct pfx_prefix {
  __u64 words[PFX_PREFIX_WORDS];
  __u64 masks[PFX_PREFIX_WORDS];  // of the bytes that count; the NUL does if the path must end
};

struct pfx_expression {
  __u64 test_count;  // 0 without --where, which makes the verifier remove all that reads this
  struct pfx_test tests[PFX_MAX_TESTS];
  struct pfx_prefix prefixes[PFX_MAX_PREFIXES];
};
