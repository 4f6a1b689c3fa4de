#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "pfx/process/foreign_file.hpp"

namespace pfx {

// The names that a JIT compiler gives its code in /tmp/perf-PID.map, a file that keeps growing.
class PerfMap {
 public:
  struct Function {
    uint64_t start = 0;
    uint64_t end = 0;
    std::string name;
    // It took the place of other code since the refresh before the last. The map has no times, so
    // a stack of just now may be of either.
    bool has_just_replaced = false;
  };

  explicit PerfMap(std::unique_ptr<ForeignFile> file) : file_(std::move(file)) {
    file_->expect_changes();
  }

  // Reads the lines that have been added. Each replaces the code that it overlaps. A file that has
  // been written anew is read from its start.
  void refresh();
  const Function* find(uint64_t address) const;

 private:
  void read_new_lines();
  void add_line(std::string_view line);

  std::unique_ptr<ForeignFile> file_;
  uint64_t offset_ = 0;
  std::string last_read_;  // ends at the offset
  size_t kept_bytes_ = 0;
  std::map<uint64_t, Function> functions_;  // by end
  bool was_read_ = false;
  std::vector<uint64_t> replacements_;  // the ends of those that have just replaced others
};

}  // namespace pfx
