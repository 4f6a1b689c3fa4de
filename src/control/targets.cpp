#include "pfx/control/targets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "pfx/base/files.hpp"
#include "pfx/base/task_stat.hpp"
#include "pfx/base/values.hpp"
#include "pfx/target/carriers.hpp"
#include "pfx/target/credentials.hpp"

namespace pfx {
namespace {

constexpr int watch_period_ms = 200;
constexpr uint64_t shortest_search_period_ns = second_ns;
// A search reads every descriptor on the machine, so it takes at most this share of the time.
constexpr uint64_t search_duty = 50;
// The same for pods, on a node where cgroups are made without pause.
constexpr int pod_search_duty = 5;

std::string name_of(const Carrier& carrier) {
  return fmt::format("{} ({})", printable(carrier.name), carrier.pid);
}

}  // namespace

Targets::Targets(const TargetConfig& target, const SelectionConfig& selection, bool quiet,
                 bool names_containers)
    : target_(target),
      selection_(selection),
      quiet_(quiet),
      names_containers_(names_containers || selection.is_open_ended()),
      resolved_(names_containers_ ? find_cgroups(selection, tree_) : SelectedCgroups()),
      processes_(target, selection.is_open_ended()) {
  if (resolved_.follows_pods) follower_.emplace(selection, resolved_, tree_);
}

Scope Targets::scope() {
  Scope scope{.pids = processes_.pids(),
              .tids = processes_.tids(),
              .follow = target_.follow,
              .cgroups = resolved_.cgroups,
              .naming_hierarchy = resolved_.naming_hierarchy.id,
              .all = selection_.all,
              .name_globs = selection_.comm_globs};
  if (follower_) {
    scope.followed_hierarchy = resolved_.naming_hierarchy;
    scope.followed = follower_->groups();
  }
  for (const std::string& user : selection_.users) {
    scope.uids.push_back(credentials_of(user).uid);
  }
  scope.find_exclusions = [this] {
    std::vector<uint32_t> pids = find_new_carriers();
    std::ranges::copy(selection_.excluded_pids, std::back_inserter(pids));
    return pids;
  };
  scope.mark_running = [this](TargetMarker& marker) {
    std::set<uint32_t> spared;
    if (processes_.implies_any()) spared = find_implied_carriers();
    processes_.attach(marker, spared);
  };
  return scope;
}

std::vector<uint32_t> Targets::running() const {
  std::vector<uint32_t> ids = processes_.pids();
  std::ranges::copy(processes_.tids(), std::back_inserter(ids));
  if (!selection_.is_open_ended() || selection_.all) return ids;
  for (const uint32_t pid : numbered_entries("/proc")) {
    if (selects(pid)) ids.push_back(pid);
  }
  return ids;
}

NameFinder::ContainerNamer Targets::container_namer() const {
  if (!names_containers_) return {};
  return [names = ContainerNames(resolved_, tree_)](uint64_t cgroup_id) mutable {
    const auto& [name, member] = names.name_of(cgroup_id);
    return ContainerRecord{cgroup_id, name, member};
  };
}

bool Targets::selects(uint32_t pid) const {
  if (selection_.all) return true;
  for (const Cgroup& group : tree_.groups_of(pid)) {
    const auto holds = [&](const Cgroup& target) { return target.contains(group); };
    if (std::ranges::any_of(resolved_.cgroups, holds)) return true;
    if (follower_ && std::ranges::any_of(follower_->groups(), holds)) return true;
  }
  return false;
}

std::vector<uint32_t> Targets::find_new_carriers() {
  std::vector<uint32_t> pids;
  std::set<uint32_t> present;
  for (const Carrier& carrier : find_carriers(getpid(), busy_outputs_)) {
    if (!selects(carrier.pid)) continue;
    present.insert(carrier.pid);
    if (carriers_.contains(carrier.pid)) continue;
    pids.push_back(carrier.pid);
    unnamed_carriers_.push_back(name_of(carrier));
  }
  carriers_ = std::move(present);
  return pids;
}

std::set<uint32_t> Targets::find_implied_carriers() {
  std::set<uint32_t> pids;
  const std::vector<Carrier> carriers = find_carriers(getpid(), busy_outputs_);
  processes_.refresh();
  for (const Carrier& carrier : carriers) {
    if (!processes_.implies(carrier.pid)) continue;
    pids.insert(carrier.pid);
    if (!carriers_.contains(carrier.pid)) unnamed_carriers_.push_back(name_of(carrier));
  }
  return pids;
}

void Targets::name_new_carriers() {
  const std::vector<std::string> names = std::exchange(unnamed_carriers_, {});
  if (names.empty() || quiet_) return;
  const std::vector<std::string_view> words(names.begin(), names.end());
  notify("not tracing what carries this output: " + join(words, ", "));
}

void Targets::announce() {
  for (const std::string& warning : resolved_.warnings) notify(warning);
  for (const uint32_t pid : selection_.excluded_pids) {
    if (!thread_exists(pid)) notify(fmt::format("--exclude-pid {}: there is no such process", pid));
  }
  warn_of_empty_groups();
  name_new_carriers();
  processes_.announce(quiet_);
  if (!quiet_) {
    if (selection_.all) notify("All processes attached");
    if (!resolved_.cgroups.empty()) notify(resolved_.description() + " attached");
  }
  name_new_pods();
}

void Targets::warn_of_empty_groups() const {
  for (const Cgroup& target : resolved_.cgroups) {
    const auto serves = [&](const Cgroup& group) {
      return group.name == target.name && group.is_populated();
    };
    if (serves(target) || (follower_ && std::ranges::any_of(follower_->groups(), serves))) continue;
    notify(fmt::format("{} holds no process now; waiting for one", printable(target.name)));
  }
}

void Targets::name_new_pods() {
  if (selection_.pod_list.empty() || quiet_) return;
  const std::set<std::string> before = std::exchange(followed_names_, {});
  for (const Cgroup& group : follower_->groups()) {
    if (followed_names_.insert(group.name).second && !before.contains(group.name)) {
      notify(printable(group.name) + " attached");
    }
  }
}

bool Targets::follow_pods(Capture& capture, const Wakeup& stop) try {
  std::vector<pollfd> watches = follower_->watches();
  watches.push_back(stop.watch());
  poll(watches.data(), watches.size(), watch_period_ms);
  const auto began = std::chrono::steady_clock::now();
  if (follower_->update()) {
    capture.follow(follower_->groups());
    name_new_pods();
  }
  is_over_ = follower_->list_ended();
  const int64_t busy_ms = (std::chrono::steady_clock::now() - began) / std::chrono::milliseconds(1);
  return !is_over_ &&
         !stop.wait(static_cast<int>(std::min<int64_t>(busy_ms * pod_search_duty, 1000)));
} catch (const Error& error) {
  failure_ = error;
  is_over_ = true;
  return false;
}

Targets::Watcher::Watcher(Targets& targets, Capture& capture)
    : thread_(std::async(std::launch::async, [&] { targets.watch(capture, stop_); })) {}

void Targets::watch(Capture& capture, const Wakeup& stop) {
  // From outside its targets, the tracer is unlikely to gain a reader inside them.
  const bool searches = selects(getpid());
  const KernelClock clock;
  uint64_t next_search_ns = clock.now_ns() + shortest_search_period_ns;
  try {
    while (follower_ ? follow_pods(capture, stop) : !stop.wait(watch_period_ms)) {
      if (!groups_removed_ && selection_.pod_list.empty() && resolved_.all_removed()) {
        notify(fmt::format("{}: the cgroup has been removed", resolved_.description()));
        groups_removed_ = true;
      }
      const uint64_t began_ns = clock.now_ns();
      if (!searches || began_ns < next_search_ns) continue;
      capture.exclude(find_new_carriers());
      name_new_carriers();
      next_search_ns =
          began_ns + std::max(shortest_search_period_ns, (clock.now_ns() - began_ns) * search_duty);
    }
  } catch (const Error& error) {
    notify(error.what());
  }
}

void Targets::report_failure() const {
  if (failure_) throw Error(*failure_);
}

bool Targets::ended(const Capture& capture) const {
  if (is_over_) return true;
  const bool has_command = !target_.command.empty();
  return selection_.is_open_ended() && (groups_removed_ || has_command) && capture.targets_ended();
}

}  // namespace pfx
