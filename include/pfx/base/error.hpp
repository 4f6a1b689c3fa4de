#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace pfx {

// A failure that the user can act on. Its text is one line: the cause, then the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// "cannot open 'x': No such file or directory; remedy"
Error system_error(std::string_view what, int error_number, std::string_view remedy = {});

// Text from outside, made safe for a terminal: all but printable ASCII is escaped in octal.
std::string printable(std::string_view text);

// Writes "pfx-trace: message" to stderr.
void notify(std::string_view message);

}  // namespace pfx
