#include "pfx/session/check.hpp"

#include <cstdio>

#include "pfx/base/error.hpp"
#include "pfx/capture/probes.hpp"
#include "pfx/session/needs.hpp"
#include "pfx/target/check.hpp"

namespace pfx {
namespace {

Finding assess_samples() {
  const int error = software_events_refusal();
  if (error == 0) return {Finding::Level::ok, "samples", "software perf events are allowed"};
  return {
      Finding::Level::note, "samples",
      system_error("--report time, -e %faults and the stacks of running threads need perf events",
                   error, remedy_for_perf_events(error))
          .what()};
}

}  // namespace

void run_check(const Config& config) {
  const CheckReport report = check_machine(inspect_machine(), [&] {
    const CaptureRequest request = capture_request(config);
    Probes probes(request);
    probes.attach(request.scope);
    const HookPlan& plan = probes.hook_plan();
    const auto level = plan.lacks_perf_events() ? Finding::Level::note : Finding::Level::ok;
    return std::vector<Finding>{{Finding::Level::ok, "optional", probes.kernel_features()},
                                {level, "hooks", plan.describe()},
                                assess_samples()};
  });
  if (std::fputs(report.text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    throw system_error("cannot write to stdout", errno);
  }
  if (report.failure) throw Error(*report.failure);
}

}  // namespace pfx
