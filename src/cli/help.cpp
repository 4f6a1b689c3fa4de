#include "pfx/cli/help.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "pfx/base/values.hpp"
#include "pfx/filter/expression.hpp"
#include "pfx/filter/syscall_set.hpp"
#include "pfx/syscalls/catalog.hpp"

namespace pfx {
namespace {

constexpr size_t help_column = 30;
constexpr size_t screen_width = 80;

constexpr std::array common_cases{
    Example{"-f -o trace.txt make", "trace a command and its children"},
    Example{"-p 1234 -tt -T", "attach; show times and durations"},
    Example{"-p 1234 --blocked", "it hangs: who does it wait for?"},
    Example{"-p 1234 --report time", "it is slow: where does the time go?"},
    Example{"-p 1234 --slower-than 10ms --why -yyqq", "which calls are slow, and why?"},
    Example{"-p 1234 --report requests", "which request is slow, or fails?"},
    Example{"-p 1234 --report leaks -k", "it leaks: which descriptors?"},
    Example{"--report failures ./app", "it fails or dies: why?"},
    Example{"-p 1234 --where 'path ~ \"/etc/*\"'", "calls on the files in a folder"},
    Example{"--tree nginx -c --timeout 10s", "count a server's calls"},
    Example{"--container web --top", "watch a container's busiest calls"},
    Example{"-p 1234 --record app.pfx", "record now, --replay later"},
};

// `lead`, then `text` in a column of its own.
std::string two_columns(std::string_view lead, std::string_view text) {
  std::string lines(lead);
  size_t column = lead.size() + 2 > help_column ? screen_width : lead.size();
  for (const std::string_view word : split(text, " ")) {
    if (column + 1 + word.size() > screen_width) {
      lines += '\n';
      column = 0;
    }
    const size_t gap = column < help_column ? help_column - column : 1;
    lines.append(gap, ' ').append(word);
    column += gap + word.size();
  }
  return lines + '\n';
}

}  // namespace

std::span<const Example> examples() { return common_cases; }

std::vector<OptionSection> option_sections(const OptionTable& table) {
  std::vector<OptionSection> sections{{"Target"},  {"Filter"},  {"Stop"},
                                      {"Output"},  {"Lines"},   {"Arguments"},
                                      {"Summary"}, {"Formats"}, {"Code"}};
  for (const Option& option : table.options()) {
    if (option.section.empty()) continue;
    auto section = std::ranges::find(sections, option.section, &OptionSection::title);
    if (section == sections.end()) section = sections.insert(section, {.title = option.section});
    // -e is declared after the options that it stands for, but is the one that people look for.
    auto& options = section->options;
    options.insert(option.short_name == 'e' ? options.begin() : options.end(), &option);
  }
  std::erase_if(sections, [](const OptionSection& section) { return section.options.empty(); });
  return sections;
}

std::string option_synopsis(const Option& option) {
  const bool has_long = !option.long_name.empty();
  std::string text;
  if (option.short_name != 0) text = fmt::format("-{}{}", option.short_name, has_long ? ", " : "");
  if (has_long) text += "--" + option.long_name;
  if (option.takes == Option::Takes::value) text += (has_long ? "=" : " ") + option.value_name;
  if (option.takes == Option::Takes::optional_value && has_long) {
    text += fmt::format("[={}]", option.value_name);
  }
  return text;
}

std::string help_text(const OptionTable& table) {
  std::string text =
      "Usage: pfx-trace [OPTION]... COMMAND [ARG]...\n"
      "       pfx-trace [OPTION]... -p PID | --tree NAME | --container NAME | --all\n"
      "\n"
      "Shows a program's system calls as strace does, without ever stopping it.\n"
      "It takes strace's options, and needs root, or CAP_BPF and CAP_PERFMON.\n"
      "\n"
      "Examples:\n";
  for (const Example& example : examples()) {
    const std::string gap = example.arguments.size() > 30 ? fmt::format("\n{:43}", "") : "";
    text += fmt::format("  pfx-trace {:<31}{}{}\n", example.arguments, gap, example.purpose);
  }
  text += "\nCtrl-C ends a trace and leaves an attached program running.\n";
  for (const OptionSection& section : option_sections(table)) {
    text += fmt::format("\n{}:\n", section.title);
    for (const Option* option : section.options) {
      text += two_columns("  " + option_synopsis(*option), option->help);
    }
  }
  text += "\nSets:\n";
  text += two_columns("  SET", "a list with commas, all or none; a leading ! means all but these");
  text += two_columns("  Syscall classes", join(syscall_class_names, " "));
  text += two_columns("  %uring, %faults", "io_uring's operations; major page faults");
  text += "\nExpressions:\n";
  text += two_columns(
      "  Fields", join(own_field_names, " ") + ", or an argument: flags, count, statbuf.st_size");
  text += two_columns("  Operators", "== != < <= > >= & (any bit) ~ (glob) contains in && || !");
  return text;
}

std::string version_text() { return fmt::format("pfx-trace {}\n", version); }

std::string syscall_list(std::string_view abi) {
  std::array<std::string_view, all_abis.size()> names;
  std::ranges::transform(all_abis, names.begin(), abi_name);
  std::string text;
  for (const Syscall& syscall : syscalls_of(all_abis[parse_word(abi, names)])) {
    if (syscall.subcall != 0) continue;
    text += fmt::format("{}\t{}\n", syscall.number & ~PFX_X32_SYSCALL_BIT, syscall.name());
  }
  return text;
}

}  // namespace pfx
