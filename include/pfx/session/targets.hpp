#pragma once

#include <atomic>
#include <future>
#include <set>

#include "pfx/capture/capture.hpp"
#include "pfx/cli/config.hpp"
#include "pfx/process/enricher.hpp"
#include "pfx/target/scope.hpp"

namespace pfx {

// What a live trace is pointed at, from the options until nothing is left of it.
class Targets {
 public:
  // Throws Error at a target that does not exist.
  explicit Targets(const Config& config);

  // The result refers to this object.
  Scope scope();
  // Where the trace goes. Whatever reads it there is kept out of the trace.
  void set_output(int fd);
  Enricher::ContainerNamer container_namer() const;

  // Says what is traced and what is not. While the result lives, a thread of its own watches for
  // removed cgroups and for new processes that carry the output.
  [[nodiscard]] std::shared_ptr<void> on_attached(Capture& capture);
  // Whether a trace that would otherwise wait for new processes is over.
  bool ended(const Capture& capture) const;

 private:
  bool selects(uint32_t pid) const;
  // Those that are new, and would be traced.
  std::vector<uint32_t> find_new_carriers();
  void name_new_carriers();
  void watch(Capture& capture);

  const Config& config_;
  const CgroupTree tree_;
  const bool names_containers_;
  const ResolvedScope resolved_;
  std::vector<int> busy_outputs_;  // those written while the trace runs
  std::set<uint32_t> carriers_;
  std::vector<std::string> unnamed_carriers_;
  std::atomic<bool> groups_removed_ = false;
  Wakeup stop_watching_;
};

}  // namespace pfx
