#include "pfx/symbols/code_ranges.hpp"

#include <cinttypes>
#include <cstdio>

#include "pfx/base/words.hpp"

namespace pfx {

std::vector<CodeRange> code_ranges(std::string_view maps) {
  std::vector<CodeRange> ranges;
  for (size_t at = 0, end = 0; (end = maps.find('\n', at)) != std::string::npos; at = end + 1) {
    const std::string line(maps.substr(at, end - at));
    CodeRange range;
    char executable = 0;
    unsigned major = 0, minor = 0;
    int path_start = 0;
    if (std::sscanf(line.c_str(),
                    "%" SCNx64 "-%" SCNx64 " %*2c%c%*c %" SCNx64 " %x:%x %" SCNu64 " %n",
                    &range.start, &range.end, &executable, &range.offset, &major, &minor,
                    &range.inode, &path_start) != 7 ||
        executable != 'x') {
      continue;
    }
    range.device = major << 20 | minor;
    range.path = without_suffix(std::string_view(line).substr(path_start), " (deleted)");
    ranges.push_back(std::move(range));
  }
  return ranges;
}

}  // namespace pfx
