#pragma once

#include <unordered_map>

#include "pfx/events/events.hpp"
#include "pfx/summary/model.hpp"

namespace pfx {

// A syscall as one number, which orders an ABI's calls as its table does.
uint64_t syscall_key(Abi abi, uint32_t number, uint32_t subcall);
SummaryLine summary_line(uint64_t key, CallStats stats);

// How the kernel's rows name a thread: its id, and its start time. They come from BPF, so they
// cannot carry the tracker's ThreadKey.
using RowOwner = std::pair<uint32_t, uint64_t>;

// Merged recordings have no rows, but their threads may share both numbers.
inline RowOwner owner_on(const FleetNode* node, uint32_t tid, uint64_t start_ns) {
  return {tid, start_ns ^ key_on(node, 0) << 8};
}

// The calls that a summary shows in one table, while they are being counted.
struct Group {
  // Adds a call that has returned, and gives the totals that now hold it.
  CallStats& count(const Call& call);
  CallStats& stats_of(uint64_t syscall);
  void add_to(SyscallTotals& totals) const;
  // Frees most of its memory. It can still be counted in.
  void pack();

  GroupKey key;
  uint64_t serial = 0;
  uint64_t cgroup_id = 0;
  uint64_t start_ns = 0;     // of the thread, or of the process's leader if that is known
  uint32_t name_serial = 0;  // of the row that gave it its name
  uint32_t open_rows = 0;    // in the ledger, which points to it
  bool ended = false;
  bool is_retired = false;                           // it has ended, and been packed
  std::unordered_map<uint64_t, CallStats> syscalls;  // by syscall_key()
  PackedTotals packed;
};

void note_command(GroupKey& key, const Thread& thread);

// The key of a thread's or process's group, with the name and title that it has now if it lives.
GroupKey updated_key(const Group& group, const TraceContext& context);

}  // namespace pfx
