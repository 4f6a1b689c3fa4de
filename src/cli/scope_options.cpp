#include "pfx/cli/config.hpp"
#include "pfx/cli/option_table.hpp"
#include "pfx/cli/values.hpp"

namespace pfx {

void declare_scope_options(OptionTable& table, Config& /*config*/) { table.group("Target"); }

void finish_scope_options(Config& /*config*/) {}

}  // namespace pfx
