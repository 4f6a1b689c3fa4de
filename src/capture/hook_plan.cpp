#include "pfx/capture/hook_plan.hpp"

#include <bpf/libbpf.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <set>
#include <string_view>
#include <vector>

namespace pfx {
namespace {

enum class HookKind { syscall, operation, lifecycle, signal };

struct KnownHook {
  const char* tracepoint;
  pfx_hook hook;
  HookKind kind;
};

// The hooks of --why are not here: the scheduler's run with interrupts off, and a packet's can be
// preempted only where no interrupt wakes a thread.
constexpr KnownHook known_hooks[] = {
    {"sys_enter", PFX_HOOK_SYS_ENTER, HookKind::syscall},
    {"sys_exit", PFX_HOOK_SYS_EXIT, HookKind::syscall},
    {"sched_process_fork", PFX_HOOK_FORK, HookKind::lifecycle},
    {"sched_prepare_exec", PFX_HOOK_PREPARE_EXEC, HookKind::lifecycle},
    {"sched_process_exec", PFX_HOOK_EXEC, HookKind::lifecycle},
    {"sched_process_exit", PFX_HOOK_EXIT, HookKind::lifecycle},
    {"signal_generate", PFX_HOOK_SIGNAL_SENT, HookKind::signal},
    {"signal_deliver", PFX_HOOK_SIGNAL_DELIVERED, HookKind::signal},
    {"io_uring_submit_req", PFX_HOOK_URING_SUBMIT, HookKind::operation},
    {"io_uring_req_failed", PFX_HOOK_URING_REFUSAL, HookKind::operation},
    {"io_uring_complete", PFX_HOOK_URING_COMPLETE, HookKind::operation},
    {"io_uring_cqe_overflow", PFX_HOOK_URING_OVERFLOW, HookKind::operation},
};

int copies_of(HookKind kind, bool has_perf_event) {
  // Each copy of these costs every call on the machine.
  if (kind == HookKind::syscall || kind == HookKind::operation) return has_perf_event ? 0 : 4;
  return has_perf_event ? 1 : PFX_MAX_COPIES;
}

// For tests and benchmarks: "perf", "copies" or "plain", whatever the kernel would call for.
std::string_view forced_path() {
  const char* const value = std::getenv("PFX_TRACE_HOOKS");
  return value ? value : "";
}

std::set<HookKind> preemptible_kinds(Inquiry& inquiry) {
  if (forced_path() == "plain") return {};
  const bool is_forced = !forced_path().empty();
  if (!is_forced && !inquiry.preempts_any_hook()) return {};
  std::set kinds{HookKind::lifecycle, HookKind::operation};
  if (is_forced || inquiry.preempts_syscall_hooks()) kinds.insert(HookKind::syscall);
  if (forced_path() == "copies" || inquiry.preempts_signal_hooks()) kinds.insert(HookKind::signal);
  return kinds;
}

std::vector<bpf_program*> programs_in(bpf_object& object, const std::string& section) {
  std::vector<bpf_program*> found;
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, &object) {
    if (bpf_program__section_name(program) == section) found.push_back(program);
  }
  return found;
}

void switch_off(const std::vector<bpf_program*>& programs) {
  for (bpf_program* program : programs) bpf_program__set_autoload(program, false);
}

}  // namespace

void HookPlan::decide(bpf_object& object, Inquiry& inquiry) {
  const std::set<HookKind> preemptible = preemptible_kinds(inquiry);
  is_preemptible_ = !preemptible.empty();
  std::vector<KnownHook> wanted;
  std::vector<std::string> with_perf;
  for (const KnownHook& known : known_hooks) {
    const std::string name = known.tracepoint;
    switch_off(programs_in(object, "perf/" + name));
    if (std::ranges::none_of(programs_in(object, "hook/" + name), bpf_program__autoload)) continue;
    wanted.push_back(known);
    if (preemptible.contains(known.kind) && known.kind != HookKind::signal)
      with_perf.push_back(name);
  }
  if (!with_perf.empty())
    perf_error_ = forced_path() == "copies" ? EACCES : events_.open(with_perf, inquiry);

  for (const KnownHook& known : wanted) {
    const std::string name = known.tracepoint;
    const int perf_event = events_.of(name);
    const int copies =
        preemptible.contains(known.kind) ? copies_of(known.kind, perf_event >= 0) : 1;
    attachments_[name] = {perf_event, copies, known.hook};
    if (perf_event >= 0) bpf_program__set_autoload(programs_in(object, "perf/" + name).at(0), true);
    if (copies == 0) switch_off(programs_in(object, "hook/" + name));
  }
  size_maps(object);
}

void HookPlan::size_maps(bpf_object& object) const {
  int most_programs = 1;
  for (const auto& [name, attachment] : attachments_)
    most_programs = std::max(most_programs, attachment.programs());
  bpf_map* map = nullptr;
  bpf_object__for_each_map(map, &object) {
    // These hold a hook's scratch space.
    if (bpf_map__type(map) == BPF_MAP_TYPE_PERCPU_ARRAY)
      bpf_map__set_max_entries(map, bpf_map__max_entries(map) * most_programs);
  }
  if (most_programs == 1)
    bpf_map__set_max_entries(bpf_object__find_map_by_name(&object, "last_runs"), 1);
}

Attachment HookPlan::of(const std::string& tracepoint) const {
  const auto found = attachments_.find(tracepoint);
  return found == attachments_.end() ? Attachment{} : found->second;
}

uint16_t HookPlan::hooks_with_copies() const {
  uint16_t hooks = 0;
  for (const auto& [name, attachment] : attachments_) {
    if (attachment.hook && attachment.programs() > 1) hooks |= 1U << *attachment.hook;
  }
  return hooks;
}

std::string HookPlan::describe() const {
  if (!is_preemptible_) return "this kernel does not preempt hooks";
  if (perf_error_ == 0) return "this kernel preempts hooks, so they are attached as perf events";
  return fmt::format(
      "this kernel preempts hooks and refuses perf events ({}), so many busy threads can hide "
      "calls; add CAP_SYS_ADMIN, or set kernel.perf_event_paranoid to 2",
      std::strerror(perf_error_));
}

}  // namespace pfx
