#include "pfx/capture/task_walks.hpp"

#include <bpf/bpf.h>

#include <atomic>
#include <set>

#include "pfx/base/error.hpp"
#include "pfx/capture/scope.h"

namespace pfx {
namespace {

UniqueFd link_to(int program_fd, uint32_t target) {
  bpf_iter_link_info tasks{};
  (target & PFX_LISTED_THREAD ? tasks.task.tid : tasks.task.pid) = target & ~PFX_LISTED_THREAD;
  const bpf_link_create_opts options{
      .sz = sizeof options, .iter_info = &tasks, .iter_info_len = sizeof tasks};
  return UniqueFd(bpf_link_create(program_fd, 0, BPF_TRACE_ITER, &options));
}

}  // namespace

void walk_tasks_of(int link_fd) {
  const UniqueFd walk(bpf_iter_create(link_fd));
  if (!walk) throw system_error("cannot walk the kernel's tasks", errno);
  // The program writes nothing; the kernel pauses with EAGAIN after a million tasks.
  char unused = 0;
  while (read(walk.get(), &unused, 1) < 0) {
    if (errno != EAGAIN && errno != EINTR)
      throw system_error("cannot walk the kernel's tasks", errno);
  }
}

bool TargetWalks::walk(uint64_t live_targets) {
  if (live_targets > PFX_MAX_LISTED_TARGETS) return false;
  std::set<uint32_t> targets;
  for (__u64& slot : listed_targets_) {
    if (const __u64 listed = std::atomic_ref(slot).load())
      targets.insert(static_cast<uint32_t>(listed));
  }
  if (targets.size() < live_targets) return false;

  std::map<uint32_t, UniqueFd> links;
  for (const uint32_t target : targets) {
    if (!links.insert(links_.extract(target)).inserted)
      links[target] = link_to(program_fd_, target);
    if (!links[target]) return false;
  }
  links_ = std::move(links);
  for (const auto& [target, link] : links_) walk_tasks_of(link.get());
  return true;
}

}  // namespace pfx
