#include "pfx/base/mounts.hpp"

#include <sys/sysmacros.h>

#include <algorithm>
#include <iterator>
#include <sstream>

#include "pfx/base/files.hpp"

namespace pfx {
namespace {

// mountinfo writes white space and backslashes in octal.
std::string unescape(std::string_view field) {
  std::string text;
  for (size_t i = 0; i < field.size(); ++i) {
    const auto code =
        field[i] == '\\' ? to_number<uint8_t>(field.substr(i + 1, 3), 8) : std::nullopt;
    text += code ? static_cast<char>(*code) : field[i];
    if (code) i += 3;
  }
  return text;
}

uint64_t device_of(std::string_view numbers) {
  const size_t colon = numbers.find(':');
  return makedev(to_number<unsigned>(numbers.substr(0, colon)).value_or(0),
                 to_number<unsigned>(numbers.substr(colon + 1)).value_or(0));
}

}  // namespace

std::vector<MountEntry> read_mounts(const std::string& table) {
  std::vector<MountEntry> mounts;
  std::istringstream lines(read_file(table).value_or(""));
  for (std::string line; std::getline(lines, line);) {
    // ID PARENT MAJOR:MINOR ROOT POINT OPTIONS... - TYPE SOURCE SUPER-OPTIONS
    std::istringstream words(line);
    const std::vector<std::string> fields{std::istream_iterator<std::string>(words), {}};
    const auto dash = std::ranges::find(fields, "-");
    if (dash - fields.begin() < 6 || fields.end() - dash < 3) continue;
    mounts.push_back(
        {device_of(fields[2]), unescape(fields[3]), unescape(fields[4]), dash[1], fields.back()});
  }
  return mounts;
}

}  // namespace pfx
