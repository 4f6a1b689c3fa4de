#include "pfx/requests/secrets.hpp"

#include <array>

#include "pfx/base/words.hpp"

namespace pfx {
namespace {

// "author" is a common name of a column or key, unlike "authorization" and "authorisation".
bool is_of_author(std::string_view text) {
  const auto begins = [&](std::string_view word) {
    return equal_ignoring_case(text.substr(0, word.size()), word);
  };
  return begins("author") && !begins("authoriz") && !begins("authoris");
}

}  // namespace

bool mentions_secret(std::string_view text) {
  static constexpr std::array<std::string_view, 12> words{
      "pass",  "pwd",    "secret",     "identified", "auth",   "token",
      "crypt", "cookie", "credential", "api_key",    "apikey", "api-key"};
  for (size_t index = 0; index < text.size(); ++index) {
    const char first = static_cast<char>(text[index] | 0x20);
    for (const std::string_view word : words) {
      if (word[0] == first && equal_ignoring_case(text.substr(index, word.size()), word) &&
          (word != "auth" || !is_of_author(text.substr(index))))
        return true;
    }
  }
  // A URL with a user's name may have a password too.
  const size_t scheme_end = text.find("://");
  return scheme_end != std::string_view::npos &&
         text.find('@', scheme_end) != std::string_view::npos;
}

}  // namespace pfx
