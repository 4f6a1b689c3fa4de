#pragma once

#include <future>
#include <map>
#include <string>
#include <vector>

#include "pfx/base/unique_fd.hpp"
#include "pfx/capture/hook_plan.hpp"
#include "pfx/capture/kernel_types.hpp"

struct bpf_program;
struct bpf_prog_load_opts;

namespace pfx {

// The BPF programs in the kernel: the hooks and the sweep.
//
// Most of start-up is the verifier, to which libbpf hands one program at a time. So this takes each
// program once libbpf has relocated it, and loads it on a thread of its own.
class Programs {
 public:
  // Takes the programs of an object that is opened and loaded between this and finish_loading().
  Programs(const KernelTypes& types, const HookPlan& plan, bool prints_log);
  ~Programs();
  Programs(const Programs&) = delete;
  Programs& operator=(const Programs&) = delete;

  // These two return 0 or an errno.
  int finish_loading();
  int attach();
  // The sweep stays: it costs nothing unless it is run, and may be running.
  void detach_hooks();

  int sweep_program() const { return sweep_.loaded.get(); }
  int sweep_link() const { return sweep_.link.get(); }
  // For each hook that can lose events, the program that the kernel runs first.
  std::map<pfx_hook, int> first_programs() const;

 private:
  struct Program {
    std::future<int> loading;  // a descriptor, or minus an errno
    UniqueFd loaded;
    UniqueFd link;
  };

  int take(bpf_program& program, bpf_prog_load_opts& options);

  const KernelTypes& types_;
  const HookPlan& plan_;
  bool prints_log_;
  int handler_ = -1;
  // By tracepoint, in the order in which they are attached and run.
  std::map<std::string, std::vector<Program>> hooks_;
  Program sweep_;
};

}  // namespace pfx
