#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "pfx/decode/options.hpp"
#include "pfx/plan/plan.h"
#include "pfx/syscalls/catalog.hpp"

namespace pfx {

// What is to be captured for one syscall.
struct CaptureOptions {
  // Widens these options to capture all that `other` does too.
  void merge(const CaptureOptions& other);
  uint32_t data_bytes() const { return data_limit.value_or(string_limit); }

  bool memory = true;  // false where no argument will be shown, as in a summary
  uint32_t string_limit = 32;
  std::optional<uint32_t> data_limit;  // of each buffer of payload, if not `string_limit`
  uint32_t socket_bytes = 0;  // the same of a socket's, within an allowance; needs `descriptors`
  CallStyle style;
  bool descriptors = false;        // what each refers to: -y, -P, summaries by file
  bool all_descriptors = false;    // the memory that lists descriptors, whatever `string_limit` is
  bool process_ids = false;        // whose each is: -Y, --pidns-translation
  bool paths = false;              // path arguments even without `memory`: -P, summaries by file
  bool working_directory = false;  // as the descriptor AT_FDCWD, to make relative paths absolute
  bool root_directory = false;     // for the absolute paths of a thread under chroot
  bool awaited_file = false;       // the one that a poll, select or epoll_wait is charged to
  bool registers = false;          // -i, -k; at entry
  uint32_t stack_bytes = 0;        // -k; implies registers
  bool stack_at_exit = false;      // so that calls which a filter on the result drops copy none
  bool dump_reads = false;         // -e read=: data buffers up to max_string_limit
  bool dump_writes = false;
  uint32_t most_labels = UINT32_MAX;  // of one call's `descriptors`
};

// Where a call's plans start in the table; 0 is the empty plan.
struct PlanStarts {
  uint16_t entry = 0;
  uint16_t exit = 0;
};

// Compiles syscall descriptions into one table of capture plans. Equal plans are shared.
class PlanCompiler {
 public:
  PlanCompiler();

  // `syscall` is null for an unknown number. Throws Error if the table would pass PFX_MAX_OPS.
  PlanStarts compile(const Syscall* syscall, const CaptureOptions& options);

  std::span<const pfx_op> table() const { return table_; }

 private:
  uint16_t share(std::span<const pfx_op> plan);

  std::vector<pfx_op> table_;
  std::unordered_map<std::string, uint16_t> starts_;  // by the plan's bytes
};

}  // namespace pfx
