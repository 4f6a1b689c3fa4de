#include "pfx/events/time_split.hpp"

namespace pfx {

std::optional<TimeSplit> time_split(const Call& call) {
  const std::optional<uint64_t> duration_ns = call.duration_ns();
  // An io_uring operation does not hold up its thread, so the scheduler says nothing about it.
  // Nor is it asked about a page fault.
  if (!duration_ns || !call.is_syscall()) return std::nullopt;
  pfx_off_cpu off{};
  std::string_view wait_in;
  call.captured.for_each([&](const pfx_item& item, Bytes bytes) {
    if (item.kind == PFX_ITEM_OFF_CPU) off = load<pfx_off_cpu>(bytes);
    if (item.kind == PFX_ITEM_WAIT_IN) wait_in = until_nul(bytes);
    return true;
  });
  if (off.incomplete || off.sleep_ns > *duration_ns || off.runq_ns > *duration_ns - off.sleep_ns) {
    return std::nullopt;
  }
  return TimeSplit{.cpu_ns = *duration_ns - off.sleep_ns - off.runq_ns,
                   .runq_ns = off.runq_ns,
                   .sleep_ns = off.sleep_ns,
                   .io_ns = off.io_ns,
                   .wait_in = wait_in,
                   .wakeup = off.wakeup,
                   .resumed_ns = off.resumed_ns};
}

}  // namespace pfx
