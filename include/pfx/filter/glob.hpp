#pragma once

#include <string_view>

namespace pfx {

inline constexpr std::string_view glob_signs = "*?[\\";

// As the shell matches, but `*` crosses '/'. Unlike fnmatch, it takes any bytes, NUL among them.
bool matches_glob(std::string_view pattern, std::string_view text);

}  // namespace pfx
