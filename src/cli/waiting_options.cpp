// The options that explain waits.
#include "pfx/cli/options.hpp"

namespace pfx {

void declare_waiting_options(OptionTable& table, Config& config) {
  table.section("Waiting");
  table.flag("--why", "split each call's time into CPU, run queue and sleep, and name its waker",
             config.details.time_split);
  table.since_release(2);
}

void finish_waiting_options(Config& config) {
  if (!config.details.time_split) return;
  if (config.summary.top || config.format == Format::folded) {
    throw Error("--why has no place in --top or --format folded; use it with -c or --summary-by");
  }
  constexpr unsigned microseconds = 6;
  config.text.duration_precision = config.text.duration_precision.value_or(microseconds);
}

}  // namespace pfx
