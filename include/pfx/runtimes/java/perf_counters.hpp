#pragma once

#include <map>
#include <string>
#include <vector>

#include "pfx/runtimes/java/vm_fields.hpp"

namespace pfx {

// The counters that a JVM keeps for jstat.
class PerfCounters {
 public:
  explicit PerfCounters(VmFields& fields);

  // Looks for those that have been added, unless the JVM had finished starting the last time.
  void find_new();
  bool empty() const { return addresses_.empty(); }
  // Their values now, by one reading; 0 for a name that none has.
  std::optional<std::vector<uint64_t>> values(std::initializer_list<std::string_view> names) const;

 private:
  JvmMemory& memory_;
  const VmField prologue_, has_started_, first_entry_, entries_;
  const VmField entry_length_, name_offset_, data_offset_;
  std::map<std::string, uint64_t, std::less<>> addresses_;
  uint64_t next_entry_ = 0;
  uint64_t entries_seen_ = 0;
  bool has_all_ = false;
};

}  // namespace pfx
