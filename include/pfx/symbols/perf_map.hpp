#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "pfx/base/unique_fd.hpp"

namespace pfx {

// The names that a JIT compiler gives its code in /tmp/perf-PID.map, a file that keeps growing.
class PerfMap {
 public:
  struct Function {
    uint64_t start = 0;
    uint64_t end = 0;
    std::string name;
  };

  explicit PerfMap(UniqueFd file) : file_(std::move(file)) {}

  // Reads the lines that have been added. Each replaces the code that it overlaps.
  void refresh();
  const Function* find(uint64_t address) const;

 private:
  void add_line(std::string_view line);

  UniqueFd file_;
  uint64_t offset_ = 0;
  std::map<uint64_t, Function> functions_;  // by end
};

}  // namespace pfx
