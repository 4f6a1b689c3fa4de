#include "pfx/reports/process_tree.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "pfx/base/units.hpp"
#include "pfx/summary/model.hpp"

namespace pfx {
namespace {

constexpr size_t most_ended_nodes = 100'000;
constexpr size_t most_command_bytes = 64 * mebibyte;

void describe(ProcessNode& node, const Thread& thread, uint64_t end_ns) {
  node.end_ns = end_ns;
  node.cpu_ns = thread.process->cpu_ns;
  node.command_line = thread.process->command_line;
  node.command_is_cut = thread.process->command_is_cut;
  if (!node.ppid) node.ppid = thread.parent_pid.value_or(thread.process->parent_pid);
  if (thread.tid == thread.pid) node.comm = thread.comm;
}

}  // namespace

void ProcessTree::add(const Thread& thread, const Thread* forker, uint64_t start_ns) {
  const auto [place, is_new] = nodes_.try_emplace(thread.process->key);
  ProcessNode& node = place->second;
  if (!is_new) {
    // Once ids have wrapped, the attach can find a thread before its leader.
    node.start_ns = std::min(node.start_ns, start_ns);
    return;
  }
  node.key = thread.process->key;
  node.machine = thread.node;
  node.pid = thread.pid;
  node.comm = thread.comm;
  node.start_ns = start_ns;
  node.seen_ns = thread.described_ns;
  node.ppid = thread.parent_pid;
  // Older recordings tell only who forked.
  if (forker && forker->pid != thread.pid && node.ppid.value_or(forker->pid) == forker->pid) {
    node.parent = forker->process->key;
    node.ppid = forker->pid;
  }
}

void ProcessTree::end(const ThreadEnd& end) {
  const auto found = nodes_.find(end.thread->process->key);
  if (!end.last_of_process || found == nodes_.end()) return;
  ProcessNode& node = found->second;
  describe(node, *end.thread, end.time_ns);
  if (!end.detached) node.status = end.status;
  node.ended = true;
  node.left_trace = end.detached && node.machine == nullptr;
  ended_bytes_ += node.command_line.size();
  if (++ended_nodes_ > most_ended_nodes || ended_bytes_ > most_command_bytes)
    drop_quick_processes();
}

void ProcessTree::drop_quick_processes() {
  link_by_pid();
  put_parents_first();
  std::vector<std::pair<uint64_t, ProcessKey>> ended;
  for (const auto& [key, node] : nodes_) {
    if (node.ended) ended.emplace_back(node.wall_ns(), key);
  }
  std::ranges::sort(ended);
  ended.resize(ended.size() / 2);
  std::map<ProcessKey, ProcessKey> heirs;  // who gets the children of each dropped node
  for (const auto& [wall_ns, key] : ended) heirs[key] = {};
  for (ProcessNode* node : std::exchange(parents_first_, {})) {
    if (const auto heir = heirs.find(node->parent); heir != heirs.end())
      node->parent = heir->second;
    if (const auto own = heirs.find(node->key); own != heirs.end()) own->second = node->parent;
  }
  for (const auto& [key, heir] : heirs)
    ended_bytes_ -= nodes_.extract(key).mapped().command_line.size();
  ended_nodes_ -= heirs.size();
  dropped_ += heirs.size();
}

// A pid can have had several holders. The parent is the one that had it when the child was seen.
void ProcessTree::link_by_pid() {
  std::map<std::pair<uint64_t, uint64_t>, const ProcessNode*> holders;  // by pid and start
  for (const auto& [key, node] : nodes_)
    holders[{key_on(node.machine, node.pid), node.start_ns}] = &node;
  for (auto& [key, node] : nodes_) {
    if (node.parent != ProcessKey{} || !node.ppid) continue;
    const uint64_t ppid = key_on(node.machine, *node.ppid);
    const auto later = holders.upper_bound({ppid, node.seen_ns});
    if (later == holders.begin()) continue;
    const auto& [place, holder] = *std::prev(later);
    if (place.first == ppid && (!holder->ended || holder->end_ns >= node.seen_ns))
      node.parent = holder->key;
  }
}

// The attach finds processes in the order of their pids, in which a child can come first.
void ProcessTree::put_parents_first() {
  std::set<ProcessKey> placed;
  for (const auto& [key, node] : nodes_) {
    std::vector<ProcessNode*> lineage;  // the node, and its ancestors that have no place yet
    auto next = nodes_.find(key);
    for (; next != nodes_.end() && placed.insert(next->first).second;
         next = nodes_.find(next->second.parent)) {
      lineage.push_back(&next->second);
    }
    // A damaged recording can make a process its own ancestor.
    if (next != nodes_.end() && std::ranges::count(lineage, &next->second) != 0)
      lineage.back()->parent = {};
    parents_first_.insert(parents_first_.end(), lineage.rbegin(), lineage.rend());
  }
}

void ProcessTree::finish(const TraceContext& context, uint64_t end_ns) {
  for (auto& [key, node] : nodes_) {
    if (node.ended) continue;
    node.end_ns = end_ns;
    const Thread* leader = context.find_thread(node.pid);
    if (leader && leader->process->key == key) describe(node, *leader, end_ns);
  }
  link_by_pid();
  put_parents_first();
  for (auto& [key, node] : nodes_) {
    const auto parent = nodes_.find(node.parent);
    (parent == nodes_.end() ? roots_ : parent->second.children).push_back(&node);
  }
  for (auto place = parents_first_.rbegin(); place != parents_first_.rend(); ++place) {
    ProcessNode& node = **place;
    for (const ProcessNode* child : node.children) node.descendants += child->descendants + 1;
  }
  mark_slowest_chain(context.start.header.time_ns);
}

// The chain goes down to the longest child for as long as children explain a process's time.
void ProcessTree::mark_slowest_chain(uint64_t trace_start_ns) {
  uint64_t until_ns = UINT64_MAX;  // what a child does after its parent's end delays nothing
  const auto traced_ns = [&](const ProcessNode* node) {
    const uint64_t end_ns = std::min(node->end_ns, until_ns);
    return end_ns - std::min(end_ns, std::max(node->start_ns, trace_start_ns));
  };
  const auto weight = [&](const ProcessNode* node) {
    return std::pair(traced_ns(node), node->descendants);
  };
  if (roots_.empty()) return;
  const ProcessNode* next = std::ranges::max(roots_, {}, weight);
  while (true) {
    ProcessNode& node = nodes_.at(next->key);
    node.is_on_slowest_chain = true;
    uint64_t children_ns = 0;
    until_ns = std::min(until_ns, node.end_ns);
    for (const ProcessNode* child : node.children) children_ns += traced_ns(child);
    node.is_slowest = node.children.empty() || 2 * children_ns < traced_ns(next);
    if (node.is_slowest) return;
    next = std::ranges::max(node.children, {}, weight);
  }
}

}  // namespace pfx
