#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "pfx/capture/programs.hpp"
#include "pfx/capture/request.hpp"
#include "pfx/capture/residency.h"
#include "pfx/capture/skipped_events.hpp"
#include "pfx/capture/stop_signals.h"
#include "pfx/capture/summary_rows.hpp"
#include "pfx/capture/task_walks.hpp"
#include "pfx/capture/transport.hpp"

struct trace_bpf;

namespace pfx {

// The loaded BPF programs and their maps. Nothing is pinned, so all of it goes with the process.
class Probes {
 public:
  // Loads, but does not attach. Throws Error.
  explicit Probes(const CaptureRequest& request);

  // Starts the hooks, then finds the targets and reports their threads. Throws Error at a target
  // that does not exist.
  void attach(const Scope& scope);
  // Ends the trace at one instant, which detaching the hooks one by one would not.
  void silence_hooks();
  void detach();
  // Takes processes out of `all` and the cgroups, until they end.
  void exclude(const std::vector<uint32_t>& pids);
  // Replaces the scope's `followed` groups. Throws Error.
  void follow(const std::vector<Cgroup>& groups);

  // Makes the kernel report each call that began before this time and is still in progress.
  // Gives up if another sweep takes over a second. A sweep that will soon be repeated is cheaper,
  // and may miss a thread while others of its process end.
  void report_blocked_calls(uint64_t began_before_ns, bool is_repeated = false);
  // Once the hooks are silent: for --blocked, makes the kernel report a stack of each thread that
  // the last sweep found running. That takes up to a second, and no time if there is none.
  void report_running_threads();
  // If the kernel has skipped a fork, exec or exit hook, brings the scope in line with the tasks
  // that really live.
  void heal();
  // Makes the kernel report the io_uring operations that have ended without a completion.
  void report_silent_ends();
  // Appends a SUMMARY_ROW record for every row in the kernel, or only for those of ended threads.
  void collect_summary(std::vector<std::byte>& records, bool only_orphaned = false);

  // The time that calls are stamped with, unless exact times were asked for.
  void set_coarse_time(uint64_t now_ns);

  TransportMaps transport_maps() const;
  // The contents of an array that has the flag BPF_F_MMAPABLE. Throws Error.
  std::span<std::byte> shared_map(const char* name);
  pfx_status status() const;
  std::span<pfx_signalled> stop_signals() const;
  const HookPlan& hook_plan() const { return hook_plan_; }
  bool sees_only_exits() const;
  // In words, for --check.
  const std::string& kernel_features() const { return kernel_features_; }
  // Those for which the kernel ran no hook, until silence_hooks().
  uint64_t skipped_events() const { return skipped_in_all_; }

 private:
  void size_maps(const CaptureRequest& request);
  void map_chunks();
  std::vector<Hook> set_up_sources(const CaptureRequest& request, const KernelFeatures& kernel);
  TargetMarker marker();
  void mark_targets(const Scope& scope);
  void sweep(pfx_sweep_mode mode);
  void walk_tasks(pfx_sweep_mode mode, bool only_targets = false);

  std::string kernel_features_;
  std::unique_ptr<trace_bpf, void (*)(trace_bpf*)> bpf_;
  std::optional<Inquiry> inquiry_;  // until attach()
  HookPlan hook_plan_;
  Programs programs_{hook_plan_};
  pfx_pool_shape pool_shape_{};
  std::unique_ptr<SharedMapping> chunks_;
  std::deque<SharedMapping> shared_maps_;
  std::optional<TargetWalks> target_walks_;  // unless the scope is open-ended
  std::optional<SummaryRows> summary_;
  std::optional<SkippedEvents> skipped_;  // from attach()
  std::atomic<uint64_t> skipped_in_all_ = 0;
  std::atomic<bool> needs_healing_ = false;
  std::atomic<bool> detached_ = false;
  std::timed_mutex sweeping_;
};

}  // namespace pfx
