#pragma once

#include "pfx/process/enricher.hpp"
#include "pfx/process/thread_table.hpp"
#include "pfx/symbols/resolver.hpp"

namespace pfx {

// Adds FIBERS records just before the stream's end, from the runtimes of each live process.
class FiberFinder final : public FactFinder {
 public:
  // `frame_limit` is 0 for none.
  FiberFinder(const ThreadTable& threads, Resolver& resolver, size_t frame_limit)
      : threads_(threads), resolver_(resolver), frame_limit_(frame_limit) {}

  void add_facts(const pfx_header& header, Bytes record, std::vector<std::byte>& added) override;

 private:
  void add_fibers(Runtime& runtime, const pfx_header& header, std::vector<std::byte>& added);
  std::string stack_of(const Fiber& fiber);

  const ThreadTable& threads_;
  Resolver& resolver_;
  size_t frame_limit_;
};

}  // namespace pfx
