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

}  // namespace

Section Section::of(const bpf_program& program) {
  constexpr std::string_view prefixes[] = {"hook", "perf", "event", "walk"};
  const std::string_view name = bpf_program__section_name(&program);
  const size_t slash = name.find('/');
  return {static_cast<Kind>(std::ranges::find(prefixes, name.substr(0, slash)) - prefixes),
          std::string(name.substr(slash + 1))};
}

void HookPlan::decide(bpf_object& object, std::span<const Hook> hooks, Inquiry& inquiry) {
  const std::set<HookKind> preemptible = preemptible_kinds(inquiry);
  is_preemptible_ = !preemptible.empty();
  const auto program_of = [&](const Hook& hook) {
    return bpf_object__find_program_by_name(&object, hook.program);
  };
  std::vector<std::string> with_perf;
  for (const Hook& hook : hooks) {
    if (preemptible.contains(hook.kind) && hook.kind != HookKind::signal)
      with_perf.push_back(Section::of(*program_of(hook)).place);
  }
  if (!with_perf.empty())
    perf_error_ = forced_path() == "copies" ? EACCES : events_.open(with_perf, inquiry);

  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, &object) {
    const auto [kind, place] = Section::of(*program);
    if (kind != Section::walk && kind != Section::other)
      bpf_program__set_autoload(program, kind == Section::perf && events_.of(place) >= 0);
  }
  for (const Hook& hook : hooks) {
    const std::string tracepoint = Section::of(*program_of(hook)).place;
    const int perf_event = events_.of(tracepoint);
    const int copies = preemptible.contains(hook.kind) ? copies_of(hook.kind, perf_event >= 0) : 1;
    attachments_[tracepoint] = {perf_event, copies, hook.id};
    bpf_program__set_autoload(program_of(hook), copies != 0);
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
