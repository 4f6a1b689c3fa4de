#include "pfx/summary/named_groupings.hpp"

namespace pfx {
namespace {

// A server meets new sockets without end, and each group takes about 2 KB.
constexpr size_t most_named_groups = 10'000;

}  // namespace

Group& NamedGrouping::group_named(std::string_view identity, std::string_view label) {
  auto place = by_identity_.find(identity);
  if (place == by_identity_.end() && by_identity_.size() >= most_named_groups) {
    identity = label = "(others)";
    place = by_identity_.find(identity);
  }
  if (place == by_identity_.end()) place = by_identity_.emplace(identity, &add_group()).first;
  std::optional<std::string>& shown = place->second->key.*shown_;
  if (!shown) shown = label.empty() ? identity : label;
  if (label.size() > shown->size()) shown = label;
  return *place->second;
}

void FileGrouping::count(const Call& call) {
  for (const FileUse& file : files_.files_of(call)) {
    CallStats& stats = group_named(file.identity, file.label).count(call);
    stats.bytes_read += file.bytes_read;
    stats.bytes_written += file.bytes_written;
  }
}

void StackGrouping::count(const Call& call) {
  lines_.clear();
  if (const std::string_view lock = frames_.lock_of(call); !lock.empty()) {
    lines_.append("lock ").append(as_one_line(lock));
  }
  frames_.for_each_frame(FrameTable::stack_of(call),
                         [this](uint32_t, const Frame& frame) { lines_ += frame.lines; });
  if (!lines_.empty()) lines_.pop_back();
  group_named(lines_).count(call);
}

}  // namespace pfx
