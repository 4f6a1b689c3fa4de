#pragma once

#include <atomic>
#include <future>
#include <set>

#include "pfx/capture/capture.hpp"
#include "pfx/control/process_targets.hpp"
#include "pfx/process/name_finder.hpp"
#include "pfx/target/pod_follower.hpp"
#include "pfx/target/selection.hpp"

namespace pfx {

// What a live trace is pointed at, from the options until nothing is left of it.
class Targets {
 public:
  // Throws Error at a cgroup that does not exist, or if no target does.
  Targets(const TargetConfig& target, const SelectionConfig& selection, bool quiet,
          bool names_containers);

  // The result refers to this object.
  Scope scope();
  // The processes and threads that it has now, but for those of --all.
  std::vector<uint32_t> running() const;
  // Where something is written while the trace runs. Whatever reads it is kept out of the trace.
  void add_output(int fd) { busy_outputs_.push_back(fd); }
  NameFinder::ContainerNamer container_namer() const;

  // Says what is traced and what is not.
  void announce();

  // While it lives, a thread of its own watches for cgroups that are removed, for the pods that
  // are followed, and for new processes that carry the output.
  class Watcher {
   public:
    Watcher(Targets& targets, Capture& capture);
    Watcher(const Watcher&) = delete;
    Watcher& operator=(const Watcher&) = delete;
    ~Watcher() { stop_.raise(); }

   private:
    Wakeup stop_;
    std::future<void> thread_;  // waits for the thread when it is destroyed
  };

  // Whether a trace that would otherwise wait for new processes is over.
  bool ended(const Capture& capture) const;
  // Once the watcher has gone: throws the Error that ended the trace, if one did.
  void report_failure() const;

 private:
  bool selects(uint32_t pid) const;
  // Those that are new, and would be traced.
  std::vector<uint32_t> find_new_carriers();
  // Those that a name or a tree would take in.
  std::set<uint32_t> find_implied_carriers();
  void name_new_carriers();
  void warn_of_empty_groups() const;
  void name_new_pods();
  // Waits for a while, and acts on what happens to the pods meanwhile. False if `stop` was raised.
  bool follow_pods(Capture& capture, const Wakeup& stop);
  void watch(Capture& capture, const Wakeup& stop);

  const TargetConfig& target_;
  const SelectionConfig& selection_;
  const bool quiet_;
  const CgroupTree tree_;
  const bool names_containers_;
  const SelectedCgroups resolved_;
  ProcessTargets processes_;
  std::optional<PodFollower> follower_;
  std::set<std::string> followed_names_;
  std::vector<int> busy_outputs_;
  std::set<uint32_t> carriers_;
  std::vector<std::string> unnamed_carriers_;
  std::optional<Error> failure_;
  std::atomic<bool> groups_removed_ = false;
  std::atomic<bool> is_over_ = false;  // the list of pods has ended, or following them has failed
};

}  // namespace pfx
