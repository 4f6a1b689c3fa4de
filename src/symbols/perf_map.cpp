#include "pfx/symbols/perf_map.hpp"

#include <algorithm>
#include <utility>

#include "pfx/base/bytes.hpp"
#include "pfx/base/files.hpp"

namespace pfx {
namespace {

constexpr size_t map_block_bytes = 48 << 10;
constexpr size_t compared_bytes = 256;
constexpr size_t max_kept_bytes = 64 << 20;
constexpr size_t max_marked_replacements = 1 << 20;
constexpr uint64_t max_map_bytes = 1 << 30;

size_t bytes_of_entry(const PerfMap::Function& function) {
  return 2 * sizeof function + function.name.size();
}

std::optional<uint64_t> take_hex(std::string_view& line) {
  std::string_view word = line.substr(0, line.find_first_of(" \t"));
  line.remove_prefix(std::min(line.find_first_not_of(" \t", word.size()), line.size()));
  if (word.starts_with("0x")) word.remove_prefix(2);
  return to_number<uint64_t>(word, 16);
}

}  // namespace

void PerfMap::refresh() {
  for (const uint64_t end : std::exchange(replacements_, {})) {
    const auto found = functions_.find(end);
    if (found != functions_.end()) found->second.has_just_replaced = false;
  }
  read_new_lines();
  was_read_ = true;
}

void PerfMap::read_new_lines() {
  for (bool has_restarted = false; offset_ < max_map_bytes;) {
    const auto read = file_->read(offset_ - last_read_.size(), last_read_.size() + map_block_bytes);
    if (!read) return;
    if (!as_text(*read).starts_with(last_read_)) {
      functions_.clear();
      last_read_.clear();
      offset_ = kept_bytes_ = 0;
      if (std::exchange(has_restarted, true)) return;
      continue;
    }
    const std::string_view block = as_text(*read).substr(last_read_.size());
    std::string_view rest = block;
    for (size_t end = 0; (end = rest.find('\n')) != std::string_view::npos;) {
      add_line(rest.substr(0, end));
      rest.remove_prefix(end + 1);
    }
    // Half a line waits for its other half, unless it is too long ever to fit.
    const size_t used =
        rest.size() == map_block_bytes ? map_block_bytes : block.size() - rest.size();
    offset_ += used;
    last_read_ += block.substr(0, used);
    last_read_.erase(0, last_read_.size() - std::min(last_read_.size(), compared_bytes));
    if (block.size() < map_block_bytes) return;
  }
}

void PerfMap::add_line(std::string_view line) {
  if (line.ends_with('\r')) line.remove_suffix(1);
  const auto start = take_hex(line);
  const auto size = take_hex(line);
  if (!start || !size || *start + *size <= *start) return;
  const uint64_t end = *start + *size;
  auto overlapped = functions_.upper_bound(*start);
  bool replaces = false;
  while (overlapped != functions_.end() && overlapped->second.start < end) {
    replaces = was_read_ && replacements_.size() < max_marked_replacements;
    kept_bytes_ -= bytes_of_entry(overlapped->second);
    overlapped = functions_.erase(overlapped);
  }
  if (kept_bytes_ >= max_kept_bytes) return;
  functions_[end] = {*start, end, std::string(line.substr(0, line.find('\0'))), replaces};
  if (replaces) replacements_.push_back(end);
  kept_bytes_ += bytes_of_entry(functions_[end]);
}

const PerfMap::Function* PerfMap::find(uint64_t address) const {
  const auto found = functions_.upper_bound(address);
  return found != functions_.end() && found->second.start <= address ? &found->second : nullptr;
}

}  // namespace pfx
