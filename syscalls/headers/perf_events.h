// perf_event_attr with its newer fields, and with words in place of its bit fields.
#include <linux/types.h>

struct perf_attributes {
  __u32 type, size;
  __u64 config, sample_period, sample_type, read_format, switches;
  __u32 wakeup_events, bp_type;
  __u64 config1, config2, branch_sample_type, sample_regs_user;
  __u32 sample_stack_user, clockid;
  __u64 sample_regs_intr;
  __u32 aux_watermark;
  __u16 sample_max_stack, reserved;
  __u32 aux_sample_size, aux_action;
  __u64 sig_data, config3, config4;
};

struct perf_attributes_start {
  __u32 type, size;
};
