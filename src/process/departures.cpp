#include "pfx/process/departures.hpp"

#include <unistd.h>

#include <cerrno>
#include <utility>

namespace pfx {

std::vector<uint32_t> Departures::look_at(std::vector<uint32_t> ids) {
  constexpr uint64_t period_ns = 1'000'000'000;
  const auto exists = [](uint32_t id) {
    return getpgid(static_cast<pid_t>(id)) >= 0 || errno != ESRCH;
  };
  std::erase_if(ids, exists);
  std::erase_if(missing_, exists);  // the id has a new holder
  next_look_ns_ = clock_.now_ns() + period_ns;
  return std::exchange(missing_, std::move(ids));
}

}  // namespace pfx
