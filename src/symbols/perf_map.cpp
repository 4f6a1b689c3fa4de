#include "pfx/symbols/perf_map.hpp"

#include "pfx/base/bytes.hpp"
#include "pfx/base/files.hpp"
#include "pfx/symbols/foreign_files.hpp"

namespace pfx {
namespace {

constexpr size_t block_bytes = 16 << 10;
constexpr uint64_t max_file_bytes = 1 << 30;

std::optional<uint64_t> take_hex(std::string_view& line) {
  std::string_view word = line.substr(0, line.find_first_of(" \t"));
  line.remove_prefix(std::min(line.find_first_not_of(" \t", word.size()), line.size()));
  if (word.starts_with("0x")) word.remove_prefix(2);
  return to_number<uint64_t>(word, 16);
}

}  // namespace

void PerfMap::refresh() {
  while (offset_ < max_file_bytes) {
    const auto block = read_at(file_, offset_, block_bytes);
    std::string_view rest = as_text(block);
    for (size_t end = 0; (end = rest.find('\n')) != std::string_view::npos;) {
      add_line(rest.substr(0, end));
      rest.remove_prefix(end + 1);
    }
    // Half a line waits for its other half, unless it is too long ever to fit.
    offset_ += rest.size() == block_bytes ? block_bytes : block.size() - rest.size();
    if (block.size() < block_bytes) return;
  }
}

void PerfMap::add_line(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  const auto start = take_hex(line);
  const auto size = take_hex(line);
  if (!start || !size || *start + *size <= *start) return;
  const uint64_t end = *start + *size;
  auto overlapped = functions_.upper_bound(*start);
  while (overlapped != functions_.end() && overlapped->second.start < end) {
    overlapped = functions_.erase(overlapped);
  }
  functions_[end] = {*start, end, std::string(line.substr(0, line.find('\0')))};
}

const PerfMap::Function* PerfMap::find(uint64_t address) const {
  const auto found = functions_.upper_bound(address);
  return found != functions_.end() && found->second.start <= address ? &found->second : nullptr;
}

}  // namespace pfx
