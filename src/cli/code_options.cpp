#include "pfx/cli/config.hpp"
#include "pfx/cli/option_table.hpp"
#include "pfx/cli/values.hpp"

namespace pfx {

void declare_code_options(OptionTable& table, Config& /*config*/) { table.group("Code"); }

void finish_code_options(Config& /*config*/) {}

}  // namespace pfx
