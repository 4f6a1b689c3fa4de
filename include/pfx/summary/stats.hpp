#pragma once

#include <cstdint>
#include <vector>

#include "pfx/records/wire.h"

namespace pfx {

// Counts in the kernel's latency buckets. Stores only the stretch that is in use, since a summary
// may hold one for each syscall of a hundred thousand short-lived threads.
class LatencyHistogram {
 public:
  static constexpr unsigned buckets = PFX_LATENCY_BUCKETS;
  static constexpr unsigned buckets_per_doubling = 4;

  // The shortest duration in a bucket; UINT64_MAX past the last.
  static uint64_t lower_bound_ns(unsigned bucket);

  void add(unsigned bucket, uint64_t count) {
    if (bucket - first_ >= counts_.size()) widen_to(bucket);
    counts_[bucket - first_] += count;
  }
  void subtract(const LatencyHistogram& earlier);

  uint64_t count(unsigned bucket) const {
    return bucket - first_ < counts_.size() ? counts_[bucket - first_] : 0;
  }
  // Buckets outside [first, end) are empty.
  unsigned first() const { return first_; }
  unsigned end() const { return first_ + static_cast<unsigned>(counts_.size()); }

 private:
  void widen_to(unsigned bucket);

  unsigned first_ = 0;
  std::vector<uint64_t> counts_;
};

struct ErrnoCount {
  int error = 0;
  uint64_t calls = 0;

  bool operator==(const ErrnoCount&) const = default;
};

// What is known of a set of calls. The kernel's rows and the stream of calls give equal values.
struct CallStats {
  // A percentile differs from the true duration by at most this share of it, between 64 ns and
  // 240 s.
  static constexpr double percentile_error = 0.125;

  static CallStats from_row(const pfx_summary_row& row);

  // `error` is 0 for a success.
  void add_call(int error, uint64_t duration_ns);
  void add_untimed_call(int error);
  void merge(const CallStats& other);
  // The calls made since `earlier`, a past value of this. Its extremes are bucket estimates.
  CallStats since(const CallStats& earlier) const;

  // These are 0 if no call was timed.
  uint64_t mean_ns() const { return timed_calls ? total_ns / timed_calls : 0; }
  uint64_t stddev_ns() const;  // of the population
  uint64_t percentile_ns(unsigned percent) const;
  uint64_t cpu_ns() const { return total_ns - runq_ns - sleep_ns - unsplit_ns; }

  uint64_t calls = 0;
  uint64_t timed_calls = 0;  // a call whose entry was not seen has no duration
  uint64_t errors = 0;
  uint64_t total_ns = 0;
  uint64_t min_ns = 0;
  uint64_t max_ns = 0;
  uint64_t bytes_read = 0;  // both only in a summary by file
  uint64_t bytes_written = 0;
  // Parts of total_ns, as in TimeSplit. They mean something only under --why.
  uint64_t runq_ns = 0;
  uint64_t sleep_ns = 0;
  uint64_t io_ns = 0;
  uint64_t unsplit_ns = 0;         // of the calls whose parts are unknown
  __uint128_t squares = 0;         // nanoseconds squared overflow 64 bits at 4.3 s
  std::vector<ErrnoCount> errnos;  // by rising number
  LatencyHistogram latency;

 private:
  void count_calls(int error, uint64_t count);
  uint64_t middle_of(unsigned bucket) const;
};

}  // namespace pfx
