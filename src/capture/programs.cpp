#include "pfx/capture/programs.hpp"

#include <bpf/bpf.h>

#include <cerrno>
#include <future>

#include "pfx/capture/loader.hpp"

namespace pfx {

void Programs::add(const Section& section, UniqueFd loaded) {
  if (section.kind == Section::walk) {
    sweep_.loaded = std::move(loaded);
  } else if (section.place == SoftwareEvents::quick_clock) {
    sampler_ = std::move(loaded);
  } else if (section.kind == Section::event) {
    events_.add(section.place, loaded.get());
  } else {
    std::vector<Program>& programs = hooks_[section.place];
    programs.insert(section.kind == Section::perf ? programs.begin() : programs.end(),
                    {std::move(loaded)});
  }
}

int Programs::attach() {
  for (auto& [tracepoint, programs] : hooks_) {
    const int perf_event = plan_.of(tracepoint).perf_event;
    // Otherwise they are different programs, such as two that need each switch.
    const bool has_copies = plan_.of(tracepoint).hook.has_value();
    for (size_t copy = 0; copy < programs.size(); copy++) {
      const int program = programs[copy].loaded.get();
      programs[copy].link =
          UniqueFd(copy == 0 && perf_event >= 0
                       ? bpf_link_create(program, perf_event, BPF_PERF_EVENT, nullptr)
                       : attach_copy(program, has_copies ? copy : 0));
      if (!programs[copy].link) return errno;
    }
  }
  sweep_.link = UniqueFd(bpf_link_create(sweep_.loaded.get(), 0, BPF_TRACE_ITER, nullptr));
  return sweep_.link ? events_.start() : errno;
}

// Detaching a perf-style program, or one of several, waits for a grace period. So the tracepoints
// are detached in parallel, and share that wait.
void Programs::detach_hooks() {
  events_.stop();
  const auto launch = plan_.is_preemptible() ? std::launch::async : std::launch::deferred;
  std::vector<std::future<void>> detaching;
  for (auto& [tracepoint, programs] : hooks_) {
    detaching.push_back(std::async(launch, [&own = programs] {
      for (Program& program : own) program.link.reset();
    }));
  }
  for (std::future<void>& each : detaching) each.get();
}

std::map<pfx_hook, int> Programs::first_programs() const {
  std::map<pfx_hook, int> first;
  for (const auto& [tracepoint, programs] : hooks_) {
    if (const auto hook = plan_.of(tracepoint).hook) first[*hook] = programs.front().loaded.get();
  }
  return first;
}

}  // namespace pfx
