// Copies a template from stdin to stdout, filling in each @NAME@ from the table of options.
#include <fmt/core.h>

#include <cstdio>
#include <map>

#include "pfx/base/values.hpp"
#include "pfx/cli/command_line.hpp"
#include "pfx/cli/help.hpp"
#include "pfx/cli/options.hpp"
#include "pfx/filter/expression.hpp"

namespace pfx {
namespace {

using Takes = Option::Takes;

std::string replaced(std::string_view original, std::string_view from, std::string_view to) {
  std::string text(original);
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string roff(std::string_view text) {
  return "\\&" + replaced(replaced(replaced(text, "\\", "\\e"), "-", "\\-"), "'", "\\(aq");
}

std::string man_options(const OptionTable& table) {
  std::string text;
  for (const OptionSection& section : option_sections(table)) {
    text += fmt::format(".SS {}\n", roff(section.title));
    for (const Option* option : section.options) {
      std::string synopsis = roff(option_synopsis(*option));
      // A list of words that fills a line needs places to break.
      constexpr size_t long_synopsis = 64;
      if (synopsis.size() > long_synopsis) synopsis = replaced(synopsis, "|", " | ");
      text += fmt::format(".TP\n.B {}\n{}\n", synopsis, roff(option->help));
    }
  }
  return text + ".";
}

std::string man_examples() {
  std::string text;
  for (const Example& example : examples()) {
    text +=
        fmt::format(".TP\n.B pfx\\-trace {}\n{}\n", roff(example.arguments), roff(example.purpose));
  }
  return text + ".";
}

// What completes an option's value: "@KIND", some words, or nothing.
std::string values_of(const Option& option) {
  const std::map<std::string_view, std::string_view> by_option{
      {"", "@expression"},
      {"trace", "@syscalls"},
      {"abbrev", "@syscalls"},
      {"verbose", "@syscalls"},
      {"raw", "@syscalls"},
      {"signal", "@signals"},
      {"errno", "@errnos"},
      {"status", "successful failed unfinished unavailable detached"},
      {"quiet", "attach exit path-resolution personality thread-execve all none"},
      {"decode-fds", "path socket dev pidfd eventfd signalfd all none"},
      {"decode-pids", "comm pidns all none"},
      {"detach-on", "execve"},
      {"absolute-timestamps", "time unix none s ms us ns"},
      {"list-syscalls", "x86_64 i386 x32 aarch64 arm riscv64"},
  };
  const std::string& name = option.value_name;
  if (by_option.contains(option.long_name)) return std::string(by_option.at(option.long_name));
  if (name == "FILE" || name == "PATH") return "@files";
  if (name == "EXPR") return "@fields";
  if (name == "USER") return "@users";
  if (name.starts_with("PID")) return "@pids";
  const bool lists_words = name.find('|') != std::string::npos && name.front() >= 'a';
  return lists_words ? replaced(name, "|", " ") : "";
}

std::vector<std::string> spellings_of(const Option& option) {
  std::vector<std::string> names;
  if (option.short_name != 0) names.push_back({'-', option.short_name});
  if (!option.long_name.empty()) names.push_back("--" + option.long_name);
  return names;
}

std::string zsh_specification(const Option& option, const std::string& name) {
  const bool is_long = name.starts_with("--");
  std::string help = replaced(option.help, "'", "'\\''");
  for (const char special : {'[', ']', ':'}) {
    help = replaced(help, std::string{special}, std::string{'\\', special});
  }
  if (option.takes == Takes::nothing || (option.takes == Takes::optional_value && !is_long)) {
    return fmt::format("'*{}[{}]'", name, help);
  }
  const bool optional = option.takes == Takes::optional_value;
  const std::string_view binding = optional ? "=-" : is_long ? "=" : "+";
  return fmt::format("'*{}{}[{}]:{}value: _pfx_trace_value {}'", name, binding, help,
                     optional ? ":" : "", name);
}

std::string names_up_to(int last, std::string_view (*name_of)(int)) {
  std::vector<std::string_view> names;
  for (int number = 1; number <= last; ++number) {
    if (!name_of(number).empty()) names.push_back(name_of(number));
  }
  return join(names, " ");
}

std::map<std::string, std::string> placeholders(const OptionTable& table) {
  std::map<std::string, std::string> values{
      {"@VERSION@", std::string(version)},
      {"@MAN_OPTIONS@", man_options(table)},
      {"@MAN_EXAMPLES@", man_examples()},
      {"@CLASSES@", join(syscall_class_names, " ")},
      {"@SYSCALLS@", join(all_syscall_names(), " ")},
      {"@FIELDS@", join(field_names(), " ")},
      {"@SIGNALS@", names_up_to(last_signal, signal_name)},
      {"@ERRNOS@", names_up_to(EHWPOISON, errno_name)},
      {"@QUALIFIERS@", join(qualifier_names(), "= ") + "="},
  };
  for (const Option& option : table.options()) {
    if (option.section.empty()) continue;
    for (const std::string& name : spellings_of(option)) {
      values["@OPTIONS@"] += name + " ";
      values["@ZSH_OPTIONS@"] += "\n  " + zsh_specification(option, name);
      if (option.takes == Takes::value) values["@OPTIONS_WITH_VALUE@"] += name + " ";
      if (option.takes == Takes::nothing) continue;
      values["@VALUE_CASES@"] += fmt::format("\n    {}) values='{}' ;;", name, values_of(option));
    }
  }
  return values;
}

}  // namespace
}  // namespace pfx

int main() try {
  std::string text;
  for (int c = 0; (c = std::getchar()) != EOF;) text += static_cast<char>(c);
  pfx::Config config;
  for (const auto& [name, value] : pfx::placeholders(pfx::make_option_table(config))) {
    text = pfx::replaced(text, name, value);
  }
  return std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0;
} catch (const std::exception& error) {
  pfx::notify(error.what());
  return 1;
}
