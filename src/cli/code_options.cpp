#include "pfx/base/values.hpp"
#include "pfx/cli/option_table.hpp"
#include "pfx/cli/options.hpp"

namespace pfx {

void declare_code_options(OptionTable& table, Config& config) {
  CodeConfig& code = config.code;
  table.section("Code");
  table.flag("-k", "print each call's stack; -kk adds source lines and inlined functions", [&code] {
    code.source |= code.stacks;
    code.stacks = true;
  });
  table.optional_value(
      "--stack-trace", "symbol|source", "symbol", "the same as -k, or as -kk",
      [&code](std::string_view detail) {
        code.source = parse_choice<bool>(detail, {{"symbol", false}, {"source", true}});
        code.stacks = true;
      });
  table.alias("--stack-traces");
  table.value("--stack-trace-frame-limit", "N", "show at most N frames of a stack",
              [&code](std::string_view count) {
                code.frame_limit = static_cast<uint32_t>(parse_number(count, 1, INT32_MAX));
              });
  table.value("--stack-size", "SIZE", "copy up to SIZE of the stack for each call (default 64K)",
              [&code](std::string_view size) {
                code.stack_size = static_cast<uint32_t>(parse_size(size, 64, 8 * mebibyte));
              });
  table.flag("--symbols", "name the variables and functions that addresses point to", code.symbols);
  table.flag("--annotate", "end with the disassembly of the busiest call sites", code.annotate);
}

void finish_code_options(Config& config) {
  CodeConfig& code = config.code;
  const Format format = config.format;
  const SummaryConfig& summary = config.summary;
  const bool by_stack = summary.by.has(SummaryBy::stack);
  code.stacks |= (format == Format::folded && !code.samples) || by_stack;

  if (summary.hides_calls() && !summary.shows_stacks() && config.store.record.empty()) {
    if (code.symbols || (code.stacks && !code.annotate && !code.samples)) {
      config.warnings.emplace_back(
          "-k and --symbols have no effect on this summary; try --summary-by stack");
    }
    code.stacks = code.symbols = false;
  }
}

}  // namespace pfx
