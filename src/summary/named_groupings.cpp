#include "pfx/summary/named_groupings.hpp"

#include <fmt/core.h>

namespace pfx {
namespace {

// A server meets new sockets without end, and each group takes about 2 KB.
constexpr size_t most_named_groups = 10'000;

}  // namespace

void NamedGrouping::count(const Call& call) {
  if (by_.has(SummaryBy::stack)) describe_stack(call);
  if (!by_.counts_bytes()) {
    group_of(*call.thread, {}).count(call);
    return;
  }
  for (const FileUse& file : files_.files_of(call)) {
    if (by_.has(SummaryBy::peer) && file.peer.empty()) continue;
    CallStats& stats = group_of(*call.thread, file).count(call);
    stats.bytes_read += file.bytes_read;
    stats.bytes_written += file.bytes_written;
  }
}

// Its lock, if it has one, and its frames.
void NamedGrouping::describe_stack(const Call& call) {
  stack_.clear();
  if (const std::string_view lock = frames_.lock_of(call); !lock.empty()) {
    stack_.append("lock ").append(as_one_line(lock));
  }
  frames_.for_each_frame(frames_.folded(FrameTable::stack_of(call), frame_ids_),
                         [this](uint32_t, const Frame& frame) { stack_ += frame.lines; });
  if (!stack_.empty()) stack_.pop_back();
}

Group& NamedGrouping::group_of(const Thread& thread, const FileUse& file) {
  identity_.clear();
  const auto add = [this](std::string_view part) { identity_.append(part).push_back('\0'); };
  if (by_.has(SummaryBy::thread)) add(as_text(bytes_of(thread.key)));
  if (by_.has(SummaryBy::process)) add(as_text(bytes_of(thread.process->key)));
  if (by_.has(SummaryBy::container)) add(as_text(bytes_of(thread.cgroup_id)));
  if (by_.has(SummaryBy::file)) add(file.identity);
  // Only its inode names a pipe or socket, and another node has the same inodes.
  const bool is_inode = file.identity.starts_with("pipe:") || file.identity.starts_with("socket:");
  if (thread.node && is_inode && by_.has(SummaryBy::file)) add(thread.node->name);
  add(file.peer);
  add(stack_);

  auto place = by_identity_.find(identity_);
  if (place == by_identity_.end()) {
    if (by_identity_.size() >= most_named_groups) return others(by_);
    place = by_identity_.emplace(identity_, &add_group()).first;
  }
  name_group(*place->second, thread, file);
  return *place->second;
}

void NamedGrouping::name_group(Group& group, const Thread& thread, const FileUse& file) const {
  GroupKey& key = group.key;
  group.cgroup_id = thread.cgroup_id;
  const bool by_thread = by_.has(SummaryBy::thread);
  if (by_thread || by_.has(SummaryBy::process) || by_.has(SummaryBy::container))
    key.node = thread.node;
  if (by_thread) key.tid = thread.tid;
  if (by_thread || by_.has(SummaryBy::process)) {
    const Thread* leader =
        by_thread || thread.tid == thread.pid ? nullptr : context_.find_thread(thread.pid);
    const Thread& named_by = leader ? *leader : thread;
    key.pid = thread.pid;
    key.comm = named_by.comm;
    group.start_ns = named_by.start_ns;
    note_command(key, thread);
  }
  if (by_.has(SummaryBy::file)) {
    // A socket is shown under its longest label, which is the one with both its ends.
    if (!key.file) key.file = file.label.empty() ? file.identity : file.label;
    if (file.label.size() > key.file->size()) key.file = file.label;
  }
  if (by_.has(SummaryBy::peer) && !key.peer) key.peer = file.peer;
  if (by_.has(SummaryBy::stack) && !key.stack) key.stack = stack_;
}

void NamedGrouping::forget_ended() {
  by_identity_.clear();
  groups_.clear();
}

GroupKey NamedGrouping::current_key(const Group& group) const {
  if (group.key.is_others) return group.key;
  GroupKey key = updated_key(group, context_);
  if (key.file) key.file = files_.real_path(*key.file);
  if (by_.has(SummaryBy::container)) name_container(key, context_, group.cgroup_id);
  return key;
}

// Two paths may turn out to be one file, and two cgroups one container.
std::optional<std::string> NamedGrouping::join_name(const Group& group) const {
  const GroupKey key = current_key(group);
  if (key.is_others || (key.file && !key.file->starts_with('/') && !by_.has(SummaryBy::container)))
    return std::nullopt;
  return fmt::format("{} {} {}{}\n{}\n{}\n{}\n{}", key.tid.value_or(0), key.pid.value_or(0),
                     group.start_ns, node_suffix(key.node), key.container.value_or(""),
                     key.file.value_or(""), key.peer.value_or(""), key.stack.value_or(""));
}

}  // namespace pfx
