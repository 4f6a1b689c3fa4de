// The children that a trace leaves out. A master's trouble is usually in one of them.
#pragma once

#include "pfx/blocked/waiter.hpp"
#include "pfx/process/enricher.hpp"
#include "pfx/process/thread_table.hpp"

namespace pfx {

struct UntracedChildren {
  uint32_t parent_pid = 0;
  uint32_t count = 0;
  uint32_t workers = 0;       // those that are named like their parent or each other
  std::vector<Party> listed;  // the first few, with the workers before the others
};

// Any bytes are safe to give it.
UntracedChildren read_children(Bytes record);

// Adds a CHILDREN record just before the stream's end for each process that has any. None of the
// files that it reads waits for a lock of the process.
class ChildFinder final : public FactFinder {
 public:
  explicit ChildFinder(const ThreadTable& threads) : threads_(threads) {}

  void add_facts(const pfx_header& header, Bytes record, std::vector<std::byte>& added) override;

 private:
  std::vector<Party> children_of(const Process& process) const;

  const ThreadTable& threads_;
};

}  // namespace pfx
