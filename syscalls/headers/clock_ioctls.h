// The structs of precision clocks, with the fields that the oldest supported headers reserve.
#include <linux/ptp_clock.h>

struct clock_abilities {
  int max_adj, n_alarm, n_ext_ts, n_per_out, pps, n_pins, cross_timestamping, adjust_phase;
  int max_phase_adj, rsv[11];
};

struct clock_comparison {
  unsigned n_samples, clockid, rsv[2];
  struct ptp_clock_time ts[PTP_MAX_SAMPLES][3];
};
