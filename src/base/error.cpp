#include "pfx/base/error.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <system_error>

namespace pfx {

Error system_error(std::string_view what, int error_number, std::string_view remedy) {
  return Error{fmt::format("{}: {}{}{}", what, std::generic_category().message(error_number),
                           remedy.empty() ? "" : "; ", remedy)};
}

std::string printable(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    if (c == '\\') {
      safe += "\\\\";
    } else if (c >= ' ' && c <= '~') {
      safe += c;
    } else {
      safe += fmt::format("\\{:03o}", static_cast<unsigned char>(c));
    }
  }
  return safe;
}

void notify(std::string_view message) {
  // Unlike fmt::print, fputs does not throw when stderr is closed.
  std::fputs(fmt::format("pfx-trace: {}\n", message).c_str(), stderr);
}

}  // namespace pfx
