#include "pfx/runtimes/languages.hpp"

namespace pfx {

std::unique_ptr<Language> python_language(const LanguageTools& /*tools*/) { return nullptr; }

}  // namespace pfx
