#include "pfx/cli/parser.hpp"

#include <fmt/core.h>
#include <getopt.h>

#include <algorithm>
#include <set>

#include "pfx/base/values.hpp"

namespace pfx {
namespace {

using Takes = Option::Takes;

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

void run_handler(const Option& option, const std::string& name, const char* given) {
  if (given != nullptr && option.takes == Takes::nothing)
    throw Error(fmt::format("{0} takes no value; write {0} alone", name));
  const std::string value = given != nullptr ? given : option.implied_value;
  try {
    option.handler(value);
  } catch (const BadValue& bad) {
    throw Error(fmt::format("invalid value {} for {}; {}", in_quotes(value), name, bad.what()));
  }
}

// What getopt_long needs to know of the table.
//
// It is told each long spelling that the words use, even a wrong one, so that it never chooses
// among abbreviations itself.
class Grammar {
 public:
  Grammar(const OptionTable& table, std::span<const char* const> words) : table_(table) {
    for (const Option& option : table.options()) {
      if (option.short_name == 0) continue;
      letters_ += option.short_name;
      if (option.takes == Takes::value) letters_ += ':';
    }
    for (const std::string_view word : words) {
      if (word.starts_with("--")) spellings_.emplace(long_name_in(word));
    }
    for (const std::string& spelling : spellings_) {
      const auto meanings = meanings_of(table, spelling);
      const bool needs_value = meanings.size() == 1 && meanings.front()->takes == Takes::value;
      long_options_.push_back(
          {spelling.c_str(), needs_value ? required_argument : optional_argument});
    }
    long_options_.push_back({});
  }

  // Runs the handler of the next option. Returns false if there is none.
  bool run_next(std::span<char*> argv) const {
    const size_t at = std::max(optind, 1);
    const int found = getopt_long(static_cast<int>(argv.size()), argv.data(), letters_.c_str(),
                                  long_options_.data(), nullptr);
    if (found == -1) return false;
    const bool is_long = std::string_view(argv[at]).starts_with("--");
    const auto letter = static_cast<char>(found == '?' || found == ':' ? optopt : found);
    const std::string word = is_long ? argv[at] : std::string{'-', letter};
    const Option& option = meaning_of(word);
    const std::string name = is_long ? "--" + option.long_name : word;
    if (found == ':') {
      if (option.section.empty()) option.handler({});  // one that is refused says so instead
      throw Error(fmt::format("{0} needs a value; write {0} {1}", name, option.value_name));
    }
    run_handler(option, name, optarg);
    return true;
  }

 private:
  const Option& meaning_of(std::string_view word) const {
    if (word.starts_with("--")) {
      const auto meanings = meanings_of(table_, long_name_in(word));
      if (meanings.size() == 1) return *meanings.front();
    } else if (const auto found = std::ranges::find(table_.options(), word[1], &Option::short_name);
               found != table_.options().end()) {
      return *found;
    }
    throw unknown_option(table_, word);
  }

  const OptionTable& table_;
  std::string letters_ = "+:";  // stop at the command, and print no errors
  std::set<std::string> spellings_;
  std::vector<::option> long_options_;
};

}  // namespace

std::vector<std::string> run_options(const OptionTable& table, std::span<const char* const> words) {
  const Grammar grammar(table, words);
  // It writes to none of the words, since it does not reorder them.
  std::vector<char*> argv{const_cast<char*>("pfx-trace")};
  for (const char* word : words) argv.push_back(const_cast<char*>(word));
  optind = 0;  // starts afresh
  while (grammar.run_next(argv)) continue;
  return {argv.begin() + optind, argv.end()};
}

}  // namespace pfx
