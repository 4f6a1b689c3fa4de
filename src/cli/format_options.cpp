#include "pfx/cli/config.hpp"
#include "pfx/cli/option_table.hpp"
#include "pfx/cli/values.hpp"

namespace pfx {

void declare_format_options(OptionTable& table, Config& /*config*/) { table.group("Formats"); }

void finish_format_options(Config& /*config*/) {}

}  // namespace pfx
