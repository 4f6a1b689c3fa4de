#pragma once

#include <array>
#include <optional>

#include "pfx/capture/clock.hpp"
#include "pfx/runtimes/java/perf_counters.hpp"

namespace pfx {

// Tells since when a JVM has freed no class, and no compiled code.
//
// Both die only in a collection of the whole heap, except that up to Java 19 a sweeper also frees
// code. Without the counters for jstat (-XX:-UsePerfData), every collection is taken for one.
class FreeingWatch {
 public:
  enum Kind : uint8_t { classes, code };

  explicit FreeingWatch(VmFields& fields);

  // Sees to it that whatever is read from now on is newer than a sample of that time.
  void catch_up(uint64_t sample_ns);
  // Reads the counters again. Returns whether the JVM is still there.
  bool update();

  uint64_t sample_ns() const { return sample_ns_; }
  // Nothing that the memory gives is older.
  uint64_t looked_ns() const { return looked_ns_; }
  uint64_t last_alive_ns() const { return last_alive_ns_; }
  // What was in use since then is still there.
  uint64_t quiet_since_ns(Kind kind) const { return latest_[kind].began_ns; }
  // When the latest freeing was noticed. It may have gone on for a while.
  uint64_t noticed_ns(Kind kind) const { return latest_[kind].noticed_ns; }

 private:
  struct Counts {
    uint64_t unloaded_classes = 0;
    // When the last began, on the JVM's clock; or else how many there were.
    uint64_t collection = 0;
    uint64_t sweeps = 0;
    uint64_t started_ms = 0;  // the time of day; 0 if unknown
  };

  struct Freeing {
    uint64_t began_ns = 0;
    uint64_t noticed_ns = 0;
  };

  uint64_t now_ns() const { return clock_.now_ns(); }
  std::optional<Counts> read_counts();
  void compare(const Counts& counts);
  uint64_t time_of_collection(const Counts& counts) const;

  JvmMemory& memory_;
  const bool has_sweeper_;
  const VmField code_start_, code_end_, heap_, collections_;
  PerfCounters counters_;
  KernelClock clock_;
  Counts counts_;
  std::array<Freeing, 2> latest_;
  uint64_t collected_ns_ = 0;
  uint64_t swept_ns_ = 0;
  uint64_t sample_ns_ = 0;
  uint64_t looked_ns_ = 0;
  uint64_t last_alive_ns_ = 0;
  bool has_ended_ = false;
};

}  // namespace pfx
