#include "pfx/capture/clock.hpp"

#include <ctime>
#include <fstream>
#include <string>

namespace pfx {
namespace {

constexpr int64_t second_ns = 1'000'000'000;

int64_t read_clock(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return now.tv_sec * second_ns + now.tv_nsec;
}

}  // namespace

KernelClock::KernelClock() {
  std::ifstream offsets("/proc/self/timens_offsets");
  std::string clock;
  for (int64_t seconds = 0, nanoseconds = 0; offsets >> clock >> seconds >> nanoseconds;) {
    if (clock == "monotonic") namespace_offset_ns_ = seconds * second_ns + nanoseconds;
  }
}

uint64_t KernelClock::now_ns() const {
  return static_cast<uint64_t>(read_clock(CLOCK_MONOTONIC) - namespace_offset_ns_);
}

int64_t KernelClock::realtime_offset_ns() const {
  return read_clock(CLOCK_REALTIME) - static_cast<int64_t>(now_ns());
}

}  // namespace pfx
