#include "pfx/base/mapped_ranges.hpp"

#include <cinttypes>
#include <cstdio>

#include "pfx/base/words.hpp"

namespace pfx {

// From lines like "7f2a-7f4b r-xp 00026000 08:01 1234 /usr/lib/libc.so.6".
std::vector<MappedRange> parse_mapped_ranges(std::string_view maps) {
  std::vector<MappedRange> ranges;
  for (size_t at = 0, end = 0; (end = maps.find('\n', at)) != std::string::npos; at = end + 1) {
    const std::string line(maps.substr(at, end - at));
    MappedRange range;
    char executable = 0, shared = 0;
    unsigned major = 0, minor = 0;
    int path_start = 0;
    if (std::sscanf(line.c_str(),
                    "%" SCNx64 "-%" SCNx64 " %*2c%c%c %" SCNx64 " %x:%x %" SCNu64 " %n",
                    &range.start, &range.end, &executable, &shared, &range.offset, &major, &minor,
                    &range.inode, &path_start) != 8) {
      continue;
    }
    range.is_executable = executable == 'x';
    range.is_shared = shared == 's';
    range.device = major << 20 | minor;
    range.path = without_suffix(std::string_view(line).substr(path_start), " (deleted)");
    ranges.push_back(std::move(range));
  }
  return ranges;
}

}  // namespace pfx
