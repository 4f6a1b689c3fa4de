#include "pfx/cli/parser.hpp"

#include <fmt/core.h>
#include <CLI/CLI.hpp>
#include <algorithm>
#include <set>

#include "pfx/base/values.hpp"

namespace pfx {
namespace {

using Takes = Option::Takes;

// CLI11 cannot tell "--output=" from "--output", so each word with '=' is given this ending. No
// word of a command line can hold one.
constexpr char value_mark = '\0';

// "output", of "--output=x".
std::string_view long_name_in(std::string_view word) {
  return word.substr(0, word.find('=')).substr(2);
}

// The options that a long name may stand for: itself, or the oldest of those that begin with it.
std::vector<const Option*> meanings_of(const OptionTable& table, std::string_view name) {
  std::vector<const Option*> meanings;
  for (const Option& option : table.options()) {
    if (name.empty() || !option.long_name.starts_with(name)) continue;
    if (option.long_name == name) return {&option};
    if (!meanings.empty() && option.release < meanings.front()->release) meanings.clear();
    if (meanings.empty() || option.release == meanings.front()->release)
      meanings.push_back(&option);
  }
  return meanings;
}

Error unknown_option(const OptionTable& table, std::string_view word) {
  if (!word.starts_with("--"))
    return Error{
        fmt::format("unknown option {}; see pfx-trace --help", in_quotes(word.substr(0, 2)))};
  const std::string_view name = long_name_in(word);
  std::vector<std::string_view> names;
  for (const Option* option : meanings_of(table, name)) names.push_back(option->long_name);
  if (!names.empty())
    return Error{
        fmt::format("option '--{}' is ambiguous; write --{}", name, join(names, " or --"))};
  for (const Option& option : table.options()) {
    if (!option.long_name.empty()) names.push_back(option.long_name);
  }
  const std::string_view nearest = nearest_word(name, names);
  return Error{fmt::format(
      "unknown option {}; {}", in_quotes(fmt::format("--{}", name)),
      nearest.empty() ? "see pfx-trace --help" : fmt::format("did you mean '--{}'?", nearest))};
}

// The last word is an option that takes a value.
Error missing_value(const OptionTable& table, std::string_view word) {
  const bool is_long = word.starts_with("--");
  const Option& option =
      is_long ? *meanings_of(table, long_name_in(word)).front()
              : *std::ranges::find(table.options(), word.back(), &Option::short_name);
  if (option.section.empty()) option.handler({});  // one that is refused says so instead
  const std::string name = is_long ? "--" + option.long_name : std::string{'-', word.back()};
  return Error{fmt::format("{0} needs a value; write {0} {1}", name, option.value_name)};
}

void run_handler(const Option& option, const std::string& name, std::string value) {
  const bool is_attached = value.ends_with(value_mark);
  if (is_attached) value.pop_back();
  if (is_attached && option.takes == Takes::nothing)
    throw Error(fmt::format("{0} takes no value; write {0} alone", name));
  if (!is_attached && option.takes != Takes::value) value = option.implied_value;
  try {
    option.handler(value);
  } catch (const BadValue& bad) {
    throw Error(fmt::format("invalid value {} for {}; {}", in_quotes(value), name, bad.what()));
  }
}

// An optional value is declared as a flag's, so that it binds with '=' and never takes a word.
void declare(CLI::App& app, const Option& option, const std::string& spelling) {
  const std::string name = spelling.starts_with("--") ? "--" + option.long_name : spelling;
  const auto run = [&option, name](const CLI::results_t& results) {
    run_handler(option, name, results.back());
    return true;
  };
  app.add_option(spelling, run)
      ->expected(option.takes == Takes::value ? 1 : 0)
      ->take_all()
      ->trigger_on_parse();
}

}  // namespace

std::vector<std::string> run_options(const OptionTable& table, std::span<const char* const> words) {
  CLI::App app;
  app.set_help_flag();
  app.prefix_command();
  for (const Option& option : table.options()) {
    if (option.short_name != 0) declare(app, option, {'-', option.short_name});
  }

  // CLI11 has no abbreviations, so it is taught each long spelling that the words use.
  std::vector<std::string> marked(words.rbegin(), words.rend());  // it reads from the back
  std::set<std::string> spellings;
  for (std::string& word : marked) {
    if (!word.starts_with("--")) continue;
    const std::string name(long_name_in(word));
    const std::vector<const Option*> meanings = meanings_of(table, name);
    if (meanings.size() == 1 && spellings.insert(name).second)
      declare(app, *meanings.front(), "--" + name);
    if (word.find('=') != std::string::npos) word += value_mark;
  }
  try {
    app.parse(marked);
  } catch (const CLI::ArgumentMismatch&) {
    if (app.remaining().empty()) throw missing_value(table, words.back());
  }

  const std::vector<std::string> rest = app.remaining();
  const bool has_separator = !rest.empty() && rest.front() == "--";
  if (!rest.empty() && !has_separator && rest.front().starts_with('-') && rest.front() != "-")
    throw unknown_option(table, rest.front());
  const auto command = words.last(rest.size() - (has_separator ? 1 : 0));
  return {command.begin(), command.end()};
}

}  // namespace pfx
