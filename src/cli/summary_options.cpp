#include "pfx/cli/config.hpp"
#include "pfx/cli/option_table.hpp"
#include "pfx/cli/values.hpp"

namespace pfx {

void declare_summary_options(OptionTable& table, Config& /*config*/) { table.group("Summary"); }

void finish_summary_options(Config& /*config*/) {}

}  // namespace pfx
