#include "pfx/capture/perf_events.hpp"

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>

#include <cerrno>

namespace pfx {
namespace {

// That of ftrace:print, which is the same on every kernel. Opening it switches nothing on.
constexpr uint32_t known_event_id = 5;

// A program that is attached to it runs on every CPU, even though the event is disabled.
UniqueFd open_event(uint32_t id) {
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_TRACEPOINT;
  attributes.size = sizeof attributes;
  attributes.config = id;
  attributes.disabled = true;
  return UniqueFd(static_cast<int>(
      syscall(SYS_perf_event_open, &attributes, -1, sched_getcpu(), -1, PERF_FLAG_FD_CLOEXEC)));
}

}  // namespace

int PerfEvents::open(std::span<const std::string> tracepoints, Inquiry& inquiry) {
  keeper_ = UniqueFd(bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "perf_events", sizeof(uint32_t),
                                    sizeof(int), tracepoints.size() + 1, nullptr));
  const auto add = [&](const std::string& name, uint32_t id) {
    UniqueFd event = open_event(id);
    if (!event) return errno;
    const auto place = static_cast<uint32_t>(events_.size());
    const int descriptor = event.get();
    bpf_map_update_elem(keeper_.get(), &place, &descriptor, BPF_ANY);
    events_[name] = std::move(event);
    return 0;
  };
  int error = add("print", known_event_id);
  for (const std::string& name : tracepoints) {
    if (error == 0) error = add(name, inquiry.event_id(name));
  }
  if (error != 0) events_.clear();
  return error;
}

int PerfEvents::of(const std::string& tracepoint) const {
  const auto found = events_.find(tracepoint);
  return found == events_.end() ? -1 : found->second.get();
}

}  // namespace pfx
