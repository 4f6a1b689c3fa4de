#include "pfx/runtimes/languages.hpp"

namespace pfx {

std::unique_ptr<Language> java_language(const LanguageTools& /*tools*/) { return nullptr; }

}  // namespace pfx
