#pragma once

#include <map>
#include <string>
#include <vector>

#include "pfx/base/unique_fd.hpp"
#include "pfx/capture/hook_plan.hpp"
#include "pfx/capture/software_events.hpp"

namespace pfx {

// The BPF programs in the kernel, and their links: the hooks and the sweep.
class Programs {
 public:
  explicit Programs(const HookPlan& plan) : plan_(plan) {}

  // Throws Error.
  void add(const Section& section, UniqueFd loaded);
  // Returns 0 or an errno.
  int attach();
  // The sweep stays: it costs nothing unless it is run, and may be running.
  void detach_hooks();

  int sweep_program() const { return sweep_.loaded.get(); }
  int sweep_link() const { return sweep_.link.get(); }
  // That of the quick clock, which attach() does not start.
  int sampling_program() const { return sampler_.get(); }
  // For each hook that can lose events, the program that the kernel runs first.
  std::map<pfx_hook, int> first_programs() const;

 private:
  struct Program {
    UniqueFd loaded;
    UniqueFd link;
  };

  const HookPlan& plan_;
  // By tracepoint, in the order in which they are attached and run.
  std::map<std::string, std::vector<Program>> hooks_;
  SoftwareEvents events_;
  UniqueFd sampler_;
  Program sweep_;
};

}  // namespace pfx
