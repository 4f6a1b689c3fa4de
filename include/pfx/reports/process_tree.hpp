#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <algorithm>
#include "pfx/events/events.hpp"

namespace pfx {

struct ProcessNode {
  uint64_t wall_ns() const { return end_ns - std::min(start_ns, end_ns); }

  ProcessKey key{};
  ProcessKey parent{};                 // the nearest ancestor in the tree; 0 for a root
  const FleetNode* machine = nullptr;  // in a merged replay
  uint32_t pid = 0;
  std::optional<uint32_t> ppid;  // when it was first seen; 0 if that is not to be shown
  uint64_t seen_ns = 0;
  uint64_t start_ns = 0;
  uint64_t end_ns = 0;
  std::optional<uint64_t> cpu_ns;
  std::optional<int> status;  // as wait() reports it; empty if it outlived the trace, or left it
  bool ended = false;
  bool left_trace = false;  // while the trace of its machine went on
  std::string comm;
  std::string command_line;  // empty if unknown
  bool command_is_cut = false;

  // These are set by finish().
  bool is_on_slowest_chain = false;
  bool is_slowest = false;  // the chain ends here
  size_t descendants = 0;
  std::vector<const ProcessNode*> children;  // in the order of their start
};

// Each process under the parent that the kernel gave it when it was first seen, so an orphan stays
// where it began. When the tree reaches its limit, the quicker half of the processes that have
// ended is dropped, and their children pass to the nearest ancestor that stays.
class ProcessTree {
 public:
  void add(const Thread& thread, const Thread* forker, uint64_t start_ns);
  // For a command whose parent is the tracer.
  void hide_parent(const Thread& thread) { nodes_.at(thread.process->key).ppid = 0; }
  void end(const ThreadEnd& end);
  // Ends the processes that still run, links the nodes and marks the slowest chain.
  void finish(const TraceContext& context, uint64_t end_ns);

  // A parent comes before its children.
  const std::vector<ProcessNode*>& nodes() const { return parents_first_; }
  const std::vector<const ProcessNode*>& roots() const { return roots_; }
  uint64_t dropped() const { return dropped_; }

 private:
  void drop_quick_processes();
  void link_by_pid();
  void put_parents_first();
  void mark_slowest_chain(uint64_t trace_start_ns);

  std::map<ProcessKey, ProcessNode> nodes_;
  std::vector<ProcessNode*> parents_first_;
  std::vector<const ProcessNode*> roots_;
  size_t ended_nodes_ = 0;
  size_t ended_bytes_ = 0;  // of their command lines
  uint64_t dropped_ = 0;
};

// The lines of a tree as text. `most_siblings` bounds the rows under one parent; SIZE_MAX turns
// folding off as well.
std::vector<std::string> draw_tree(const ProcessTree& tree, size_t most_siblings);

}  // namespace pfx
