// Structs of calls that only some processors have, declared for all.
#pragma once

// struct user_desc, with its bit fields as one word.
struct segment_descriptor {
  unsigned entry_number;
  unsigned base_addr;
  unsigned limit;
  unsigned bits;
};

struct hardware_probe {
  __s64 key;
  __u64 value;
};
