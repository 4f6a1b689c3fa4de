#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string_view>

#include "pfx/plan/compiler.hpp"

namespace pfx {

// One for each row of the table in sources/sources.cpp.
enum class SourceId : uint8_t {
  threads,
  syscalls,
  signals,
  io_uring,
  faults,
  stacks,
  scheduler,
  waiters,
  spans,
  failures
};

// What one report or filter needs from the kernel. A trace captures the merged needs of those that
// were asked for, and nothing else. In both functions, `syscall` is null for an unknown number.
struct CaptureNeeds {
  using Calls = std::function<bool(const Syscall* syscall)>;
  using Copies = std::function<CaptureOptions(Abi abi, const Syscall* syscall)>;

  void merge(const CaptureNeeds& other);
  bool has(SourceId source) const { return sources.contains(source); }
  bool needs_entries() const;
  CaptureOptions copies_for(Abi abi, const Syscall* syscall) const;
  // All that is copied for at least one of the host's syscalls.
  CaptureOptions copies_for_any() const;

  std::string_view option;  // named in the error if a recording lacks the descriptors that it needs
  Calls calls;              // those that it needs to see one by one; empty for none
  Calls successes;          // of those, the ones that it needs even if they succeed; empty for all
  Calls of_any_file;        // likewise, even if their first argument is no socket
  Copies copies;            // what to copy for a call that is sent; empty for nothing
  Copies span_copies;       // likewise for the call of a span, besides its stack
  // What a call leaves at its exit tells all: its inputs may be read then, and it needs no
  // duration.
  bool exits_suffice = false;
  bool summary_rows = false;   // the kernel's totals of every call
  bool blocked_calls = false;  // as they block; otherwise they are reported only at the end
  bool exact_times = false;  // otherwise calls are stamped to within about 10 ms, which is cheaper
  bool container_names = false;
  bool command_lines = false;
  bool cpu_times = false;  // otherwise a thread's is as of its last scheduler tick
  bool signal_stacks = false;
  uint32_t stack_bytes = 0;  // to copy for a signal or a span
  std::set<SourceId> sources;
};

inline bool every_call(const Syscall* /*syscall*/) { return true; }

inline CaptureNeeds::Copies for_every_call(const CaptureOptions& options) {
  return [options](Abi, const Syscall*) { return options; };
}

}  // namespace pfx
