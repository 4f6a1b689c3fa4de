#include "pfx/capture/software_events.hpp"

#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cerrno>

#include "pfx/base/error.hpp"
#include "pfx/base/files.hpp"
#include "pfx/base/units.hpp"
#include "pfx/records/spans.h"

namespace pfx {
namespace {

struct SoftwareEvent {
  std::string_view name;
  perf_sw_ids id;
  uint64_t period;
};

constexpr SoftwareEvent software_events[] = {
    {"cpu-clock", PERF_COUNT_SW_CPU_CLOCK, PFX_SAMPLE_PERIOD_NS},
    {SoftwareEvents::quick_clock, PERF_COUNT_SW_CPU_CLOCK, millisecond_ns},
    {"page-faults", PERF_COUNT_SW_PAGE_FAULTS, 1},
    {"major-faults", PERF_COUNT_SW_PAGE_FAULTS_MAJ, 1},
};

UniqueFd open_software_event(const SoftwareEvent& event, int cpu) {
  perf_event_attr attributes{};
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.size = sizeof attributes;
  attributes.config = event.id;
  attributes.sample_period = event.period;
  attributes.sample_type = PERF_SAMPLE_ADDR;
  attributes.disabled = true;
  return UniqueFd(static_cast<int>(
      syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC)));
}

}  // namespace

int software_events_refusal() {
  return open_software_event(software_events[0], sched_getcpu()) ? 0 : errno;
}

std::string_view remedy_for_perf_events(int error) {
  if (error == EACCES) return "add CAP_SYS_ADMIN, or set kernel.perf_event_paranoid to 2";
  const bool may_be_seccomp = error == EPERM || error == ENOSYS;
  return may_be_seccomp ? "allow perf_event_open in the seccomp profile, or add CAP_SYS_ADMIN" : "";
}

void SoftwareEvents::add(std::string_view name, int program) {
  if (const int error = try_to_add(name, program)) {
    throw system_error("cannot open the perf event " + std::string(name), error,
                       remedy_for_perf_events(error));
  }
}

int SoftwareEvents::try_to_add(std::string_view name, int program) {
  const SoftwareEvent& event = *std::ranges::find(software_events, name, &SoftwareEvent::name);
  allow_most_open_files();
  for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
    UniqueFd on_cpu = open_software_event(event, cpu);
    if (!on_cpu && errno == ENODEV) continue;  // it is offline
    if (!on_cpu || ioctl(on_cpu.get(), PERF_EVENT_IOC_SET_BPF, program) != 0) return errno;
    events_.push_back(std::move(on_cpu));
  }
  return 0;
}

int SoftwareEvents::start() {
  for (const UniqueFd& event : events_) {
    if (ioctl(event.get(), PERF_EVENT_IOC_ENABLE, 0) != 0) return errno;
  }
  return 0;
}

}  // namespace pfx
