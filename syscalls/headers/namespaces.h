// Newer than the installed kernel headers.
#pragma once

struct namespace_request {
  __u32 size;
  __u32 spare;
  __u64 ns_id;
  __u32 ns_type;
  __u32 spare2;
  __u64 user_ns_id;
};
