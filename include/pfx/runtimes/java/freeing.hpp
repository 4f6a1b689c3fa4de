#pragma once

#include <string_view>
#include <vector>

#include "pfx/capture/clock.hpp"
#include "pfx/runtimes/java/vm_fields.hpp"

namespace pfx {

// Tells since when a JVM has freed no class, and no compiled code, by the counters that it keeps
// for jstat. Without those (-XX:-UsePerfData), it may have done so at any time.
class FreeingWatch {
 public:
  enum Kind : uint8_t { classes, code };

  explicit FreeingWatch(VmFields& fields);

  // Sees to it that whatever is read from now on is newer than a sample of that time.
  void catch_up(uint64_t sample_ns) {
    if (sample_ns > looked_ns_) look();
  }
  // Reads the counters again. Returns whether the JVM is still there.
  bool update();

  uint64_t now_ns() const { return clock_.now_ns(); }
  // Nothing that the memory gives is older.
  uint64_t looked_ns() const { return looked_ns_; }
  uint64_t last_alive_ns() const { return last_alive_ns_; }
  uint64_t quiet_since_ns(Kind kind) const { return counts_[kind].since_ns; }

 private:
  struct Counter {
    Kind kind = classes;
    uint64_t address = 0;
    uint64_t step = 1;  // how much it must grow to mean anything
  };
  struct Count {
    uint64_t value = 0;
    uint64_t since_ns = 0;
  };

  void look();
  void find_counters();
  void add_counter(std::string_view name, uint64_t address);

  JvmMemory& memory_;
  const bool has_sweeper_;
  const VmField code_start_, code_end_, prologue_, is_complete_, first_entry_, entries_;
  const VmField entry_length_, name_offset_, data_offset_;
  KernelClock clock_;
  std::vector<Counter> counters_;
  uint64_t next_entry_ = 0;
  uint64_t entries_seen_ = 0;
  bool has_all_counters_ = false;
  std::array<Count, 2> counts_;
  uint64_t looked_ns_ = 0;
  uint64_t last_alive_ns_ = 0;
};

}  // namespace pfx
