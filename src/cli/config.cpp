#include "pfx/cli/config.hpp"

#include "pfx/cli/parser.hpp"

namespace pfx {

Config parse_command_line(int argc, const char* const* argv) {
  Config config;
  OptionTable table;
  declare_scope_options(table, config);
  declare_summary_options(table, config);
  declare_format_options(table, config);
  declare_code_options(table, config);
  config.target.command = run_options(table, std::span(argv, argc).subspan(1));
  finish_format_options(config);
  finish_summary_options(config);
  finish_code_options(config);
  finish_scope_options(config);
  return config;
}

}  // namespace pfx
