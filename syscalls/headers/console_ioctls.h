// The consoles' tables, cut to the part that must be readable.
#include <linux/kd.h>

struct key_position {
  __u8 kb_table, kb_index;
};

struct function_key {
  __u8 kb_func;
};

struct accent_table {
  __u32 kb_cnt;
  __u8 entries[0];
};
