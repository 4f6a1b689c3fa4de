#include "pfx/cli/parser.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "pfx/cli/values.hpp"

namespace pfx {
namespace {

using Takes = Option::Takes;

Error unknown_option(std::string_view name, std::string_view nearest = {}) {
  return Error{fmt::format(
      "unknown option {}; {}", in_quotes(name),
      nearest.empty() ? "see pfx-trace --help" : fmt::format("did you mean '--{}'?", nearest))};
}

const Option& find_long(const OptionTable& table, std::string_view name) {
  std::vector<std::string_view> names;
  std::vector<std::string_view> begun_names;
  const Option* begun = nullptr;
  for (const Option& option : table.options()) {
    if (option.long_name.empty()) continue;
    if (option.long_name == name) return option;
    names.push_back(option.long_name);
    if (!name.empty() && option.long_name.starts_with(name)) {
      begun = &option;
      begun_names.push_back(option.long_name);
    }
  }
  if (begun == nullptr) throw unknown_option(fmt::format("--{}", name), nearest_word(name, names));
  if (begun_names.size() > 1) {
    throw Error(
        fmt::format("option '--{}' is ambiguous; write --{}", name, join(begun_names, " or --")));
  }
  return *begun;
}

const Option& find_short(const OptionTable& table, char letter) {
  for (const Option& option : table.options()) {
    if (option.short_name == letter) return option;
  }
  throw unknown_option(std::string{'-', letter});
}

// Finds where the command starts, and spells out what CLI11 would misread: it has no
// abbreviations, and lets an optional or empty value swallow the next word.
class Splitter {
 public:
  Splitter(const OptionTable& table, std::span<const char* const> words) : rest(words) {
    while (!rest.empty() && rest[0][0] == '-' && rest[0][1] != '\0') {
      const std::string_view word = next();
      if (word == "--") break;
      word.starts_with("--") ? add_long(table, word) : add_short(table, word);
    }
  }

  std::vector<std::string> options;
  std::span<const char* const> rest;

 private:
  std::string_view next() { return std::exchange(rest, rest.subspan(1)).front(); }

  void add_next_word(const Option& option, std::string_view name) {
    if (rest.empty() && option.group.empty()) option.handler({});
    if (rest.empty()) {
      throw Error(fmt::format("{0} needs a value; write {0} {1}", name, option.value_name));
    }
    options.emplace_back(next());
  }

  void add_long(const OptionTable& table, std::string_view word) {
    const size_t equals = word.find('=');
    const Option& option = find_long(table, word.substr(0, equals).substr(2));
    const std::string name = "--" + option.long_name;
    options.push_back(name);
    if (equals != std::string_view::npos) {
      if (option.takes == Takes::nothing) {
        throw Error(fmt::format("{0} takes no value; write {0} alone", name));
      }
      options.emplace_back(word.substr(equals + 1));
    } else if (option.takes == Takes::optional_value) {
      options.push_back(option.implied_value);
    } else if (option.takes == Takes::value) {
      add_next_word(option, name);
    }
  }

  void add_short(const OptionTable& table, std::string_view word) {
    options.emplace_back(word);
    for (size_t i = 1; i < word.size(); ++i) {
      const Option& option = find_short(table, word[i]);
      if (option.takes != Takes::value) continue;
      if (i + 1 == word.size()) add_next_word(option, std::string{'-', word[i]});
      return;
    }
  }
};

void declare(CLI::App& app, const Option& option, const std::string& name, bool with_value) {
  const auto run = [&option, name, with_value](const CLI::results_t& results) {
    const std::string& value = with_value ? results.back() : option.implied_value;
    try {
      option.handler(value);
    } catch (const BadValue& bad) {
      throw Error(fmt::format("invalid value {} for {}; {}", in_quotes(value), name, bad.what()));
    }
    return true;
  };
  app.add_option(name, run)->expected(with_value ? 1 : 0)->take_all()->trigger_on_parse();
}

}  // namespace

std::vector<std::string> run_options(const OptionTable& table, std::span<const char* const> words) {
  Splitter split(table, words);
  CLI::App app;
  app.set_help_flag();
  for (const Option& option : table.options()) {
    if (option.short_name != 0) {
      declare(app, option, {'-', option.short_name}, option.takes == Takes::value);
    }
    if (!option.long_name.empty()) {
      declare(app, option, "--" + option.long_name, option.takes != Takes::nothing);
    }
  }
  std::reverse(split.options.begin(), split.options.end());  // CLI11 reads from the back
  app.parse(split.options);
  return {split.rest.begin(), split.rest.end()};
}

}  // namespace pfx
