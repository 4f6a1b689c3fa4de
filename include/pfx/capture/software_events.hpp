#pragma once

#include <string_view>
#include <vector>

#include "pfx/base/unique_fd.hpp"

namespace pfx {

// The kernel's software perf events that have a program, each on every CPU that is online. They
// need no hardware counter.
class SoftwareEvents {
 public:
  // `name` is as perf has it. Throws Error.
  void add(std::string_view name, int program);
  // Returns 0 or an errno.
  int start();
  void stop() { events_.clear(); }

 private:
  std::vector<UniqueFd> events_;
};

}  // namespace pfx
