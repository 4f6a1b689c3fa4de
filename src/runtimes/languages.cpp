#include "pfx/runtimes/languages.hpp"

#include <fmt/core.h>

#include <utility>

#include "pfx/base/error.hpp"

namespace pfx {

std::unique_ptr<Language> python_language(const LanguageTools& tools);
std::unique_ptr<Language> java_language(const LanguageTools& tools);
std::unique_ptr<Language> go_language(const LanguageTools& tools);

Languages all_languages(const LanguageTools& tools) {
  Languages languages;
  for (const auto make : {python_language, java_language, go_language}) {
    if (auto language = make(tools)) languages.push_back(std::move(language));
  }
  return languages;
}

void UnreadRuntimeHint::give(std::string_view what, std::string_view remedy) {
  if (std::exchange(was_given_, true)) return;
  notify(fmt::format("stacks show only the native frames of {}; {}", printable(what), remedy));
}

}  // namespace pfx
