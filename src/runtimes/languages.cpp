#include "pfx/runtimes/languages.hpp"

#include <fmt/core.h>

#include <utility>

#include "pfx/base/error.hpp"
#include "pfx/runtimes/idleness.hpp"

namespace pfx {

std::unique_ptr<Language> python_language(const LanguageTools& tools);
std::unique_ptr<Language> java_language(const LanguageTools& tools);
std::unique_ptr<Language> go_language(const LanguageTools& tools);
std::unique_ptr<Language> node_language(const LanguageTools& tools);
std::unique_ptr<Language> unread_languages(const LanguageTools& tools);

std::optional<WaitReading> read_python_wait(const WaitingStack& stack);
std::optional<WaitReading> read_java_wait(const WaitingStack& stack);
std::optional<WaitReading> read_go_wait(const WaitingStack& stack);
std::optional<WaitReading> read_node_wait(const WaitingStack& stack);
std::optional<WaitReading> read_native_wait(const WaitingStack& stack);

namespace {

struct LanguageRow {
  std::unique_ptr<Language> (*make)(const LanguageTools& tools);
  WaitReader read_wait;
};

// The last row takes what the others leave.
constexpr LanguageRow language_rows[] = {
    {python_language, read_python_wait},  {java_language, read_java_wait},
    {go_language, read_go_wait},          {node_language, read_node_wait},
    {unread_languages, read_native_wait},
};

}  // namespace

Languages all_languages(const LanguageTools& tools) {
  Languages languages;
  for (const LanguageRow& row : language_rows) {
    if (auto language = row.make(tools)) languages.push_back(std::move(language));
  }
  return languages;
}

WaitReading read_wait(const WaitingStack& stack) {
  for (const LanguageRow& row : language_rows) {
    if (const std::optional<WaitReading> reading = row.read_wait(stack)) return *reading;
  }
  return {};
}

void UnreadRuntimeHint::give(std::string_view what, std::string_view remedy) {
  if (std::exchange(was_given_, true)) return;
  notify(fmt::format("stacks show only the native frames of {}; {}", printable(what), remedy));
}

}  // namespace pfx
