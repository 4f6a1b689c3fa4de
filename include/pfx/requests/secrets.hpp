#pragma once

#include <string_view>

namespace pfx {

// Whether the text has a word, such as "password", that a secret is likely to follow.
bool mentions_secret(std::string_view text);

}  // namespace pfx
