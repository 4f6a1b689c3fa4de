// Where the trace goes, and which messages go with it.
#include "pfx/base/values.hpp"
#include "pfx/cli/options.hpp"

namespace pfx {
namespace {

Quiet parse_quiet(std::string_view text) {
  const auto [inverted, terms] = parse_set_syntax(text);
  Quiet quiet{inverted, inverted, inverted, inverted, inverted};
  for (const std::string_view term : terms) {
    quiet.*parse_choice<bool Quiet::*>(term, {{"attach", &Quiet::attach},
                                              {"exit", &Quiet::exit},
                                              {"exits", &Quiet::exit},
                                              {"path-resolution", &Quiet::path_resolution},
                                              {"personality", &Quiet::personality},
                                              {"thread-execve", &Quiet::thread_execve},
                                              {"superseded", &Quiet::thread_execve}}) = !inverted;
  }
  return quiet;
}

}  // namespace

void declare_output_options(OptionTable& table, Config& config) {
  OutputConfig& output = config.output;
  TextConfig& text = config.text;
  CallDetails& details = config.details;
  table.section("Output");
  table.value("-o,--output", "FILE",
              "write to FILE, not stderr; - is stdout, and '|COMMAND' a pipe",
              [&output](std::string_view path) {
                if (split(path, "|!").empty())
                  throw BadValue("name a file, or a command after '|'");
                output.path = path;
              });
  table.flag("-A,--output-append-mode", "append to the file of -o", output.append);
  table.flag("--output-separately", "write each thread to FILE.TID", output.per_thread);
  table.flag("-q", "no attach messages; -qq no exit lines either; -qqq no messages at all",
             [&details, uses = 0]() mutable {
               ++uses;
               details.quiet = parse_quiet(uses == 1   ? "attach,personality"
                                           : uses == 2 ? "attach,personality,exit"
                                                       : "all");
               details.quiet_chosen = true;
             });
  const auto set_quiet = [&details](std::string_view set) {
    details.quiet = parse_quiet(set);
    details.quiet_chosen = true;
  };
  table.optional_value(
      "--quiet", "SET", "attach,personality",
      "leave out attach, exit, path-resolution, personality or thread-execve messages", set_quiet);
  table.alias("--silent");
  table.alias("--silence");
  table.optional_value("--color", "auto|always|never", "auto",
                       "colour the text; auto does on a terminal, unless NO_COLOR is set",
                       [&text](std::string_view when) {
                         text.color = parse_choice<ColorWhen>(when, {{"auto", ColorWhen::automatic},
                                                                     {"always", ColorWhen::always},
                                                                     {"never", ColorWhen::never}});
                       });
}

void finish_output_options(Config& config) {
  OutputConfig& output = config.output;
  const bool is_pipe = output.path.starts_with('|') || output.path.starts_with('!');
  if (output.per_thread && (is_pipe || output.path == "-")) {
    throw Error(
        "-ff writes a file for each thread, so it cannot write to a pipe or stdout; give -o a file "
        "name");
  }
  if (output.path.empty()) {
    output.per_thread = false;
    if (output.append) config.warnings.emplace_back("-A has no effect without -o");
  } else if (!config.target.command.empty() && !config.details.quiet_chosen) {
    config.details.quiet.personality = true;  // as strace does
  }
}

}  // namespace pfx
