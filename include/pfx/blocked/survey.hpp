#pragma once

#include <memory>

#include "pfx/blocked/census.hpp"
#include "pfx/process/enricher.hpp"
#include "pfx/process/thread_table.hpp"
#include "pfx/symbols/resolver.hpp"

namespace pfx {

// Adds a WAITER record just before the stream's end for each live thread, and for any other that
// shares a deadlock with one. Being records, they tell the same in a replay.
//
// Reading about a thread can wait on a lock that the thread holds. So the work is done on a thread
// of its own, which is abandoned with a warning if it gets stuck; what it had found is kept.
class Surveyor final : public FactFinder {
 public:
  // The resolver leads to the language runtimes and so to their locks.
  Surveyor(const ThreadTable& threads, Resolver& resolver)
      : threads_(threads), resolver_(resolver) {}

  void add_facts(const pfx_header& header, Bytes record, std::vector<std::byte>& added) override;

 private:
  const ThreadTable& threads_;
  Resolver& resolver_;
  std::shared_ptr<CensusTaker> census_taker_ = std::make_shared<CensusTaker>();
};

}  // namespace pfx
