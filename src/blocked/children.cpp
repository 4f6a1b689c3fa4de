// The children that would end a wait4, a waitpid or a waitid.
#include <sys/wait.h>

#include "pfx/base/files.hpp"
#include "pfx/blocked/causes.hpp"

namespace pfx {
namespace {

constexpr int by_pidfd = 3;  // P_PIDFD

struct ChildWait {
  int id_type;
  uint32_t id;
  uint32_t options;
};

bool would_do(const TaskStatus& child, const ChildWait& wait, const Sleeper& sleeper) {
  const size_t level = sleeper.status.ids.size() - 1;
  if (child.ids.size() <= level) return false;
  if (wait.id_type == P_PID) return child.ids[level] == wait.id;
  if (wait.id_type == by_pidfd) return child.party.pid == wait.id;
  if (wait.id_type == P_PGID && child.group_ids[level] != wait.id) return false;
  const pfx_census_thread* const leader = sleeper.tasks.thread(child.party.pid);
  const bool is_clone = leader != nullptr && !leader->ends_with_sigchld;
  return (wait.options & __WALL) != 0 || is_clone == ((wait.options & __WCLONE) != 0);
}

// Those that could yet bring about a child that will do: another thread could start one, a child
// could change its group, and a descendant could leave an orphan.
void add_sources_of_children(Obstacle& obstacle, const ChildWait& wait, const Sleeper& sleeper) {
  for (const uint32_t tid : sleeper.tasks.live_threads_of(sleeper.thread.pid)) {
    if (tid != sleeper.tid()) obstacle.tids.insert(tid);
  }
  if (wait.id_type != P_PGID && !sleeper.thread.adopts_orphans) return;
  std::set<uint32_t> seen;
  for (std::vector pending{sleeper.thread.pid}; !pending.empty();) {
    const uint32_t parent = pending.back();
    pending.pop_back();
    for (const TaskStatus* child : sleeper.tasks.children_of(parent)) {
      const uint32_t pid = child->party.pid;
      if (sleeper.tasks.live_threads_of(pid).empty() || !seen.insert(pid).second) continue;
      obstacle.pids.insert(pid);
      if (sleeper.thread.adopts_orphans) pending.push_back(pid);
    }
  }
}

Cause awaited_children(ChildWait wait, const Sleeper& sleeper) {
  if (wait.id_type == P_PGID && wait.id == 0) wait.id = sleeper.status.group_ids.back();
  const bool is_for_one = wait.id_type == P_PID || wait.id_type == by_pidfd;
  const std::vector<uint32_t>& threads = sleeper.tasks.live_threads_of(sleeper.thread.pid);
  // /proc does not tell which thread a child belongs to.
  if ((wait.options & __WNOTHREAD) != 0 && !is_for_one && threads.size() > 1) return {};
  Cause cause{PFX_RELATION_CHILD};
  for (const TaskStatus* child : sleeper.tasks.children_of(sleeper.thread.pid)) {
    if (would_do(*child, wait, sleeper)) cause.ids.insert(child->party.pid);
  }
  // A debugger's wait also ends when any of its tracees stops.
  for (const uint32_t tid : threads) {
    const pfx_census_thread* const thread = sleeper.tasks.thread(tid);
    if (thread == nullptr || thread->has_tracees) return cause;
  }
  cause.obstacles.push_back({.pids = cause.ids});
  if (!is_for_one) add_sources_of_children(cause.obstacles.back(), wait, sleeper);
  return cause;
}

}  // namespace

Cause waitpid_cause(const Sleeper& sleeper, int pid) {
  const int id_type = pid == -1 ? P_ALL : pid > 0 ? P_PID : P_PGID;
  const auto id = static_cast<uint32_t>(pid > 0 ? pid : -int64_t{pid});
  return awaited_children({id_type, id, static_cast<uint32_t>(sleeper.call.args[2])}, sleeper);
}

Cause waitid_cause(const Sleeper& sleeper, int id_type, uint32_t id) {
  if (id_type == by_pidfd) {
    const std::string info = read_descriptor_info(sleeper.tid(), static_cast<int>(id));
    id = to_number<uint32_t>(labelled_value(info, "Pid")).value_or(0);
  }
  return awaited_children({id_type, id, static_cast<uint32_t>(sleeper.call.args[3])}, sleeper);
}

}  // namespace pfx
