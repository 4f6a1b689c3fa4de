#include "pfx/capture/needs.hpp"

#include <algorithm>

namespace pfx {

void CaptureNeeds::merge(const CaptureNeeds& other) {
  if (other.calls) {
    calls = [own = calls, added = other.calls](const Syscall* syscall) {
      return added(syscall) || (own && own(syscall));
    };
  }
  if (other.copies) {
    copies = [own = copies, added = other.copies](Abi abi, const Syscall* syscall) {
      CaptureOptions options = added(abi, syscall);
      if (own) options.merge(own(abi, syscall));
      return options;
    };
  }
  summary_rows |= other.summary_rows;
  blocked_calls |= other.blocked_calls;
  signals |= other.signals;
  exact_times |= other.exact_times;
  off_cpu |= other.off_cpu;
  mappings |= other.mappings;
  command_lines |= other.command_lines;
  container_names |= other.container_names;
  signal_stack_bytes = std::max(signal_stack_bytes, other.signal_stack_bytes);
}

CaptureOptions CaptureNeeds::copies_for(Abi abi, const Syscall* syscall) const {
  return copies ? copies(abi, syscall) : CaptureOptions{.memory = false};
}

CaptureOptions CaptureNeeds::copies_for_any() const {
  CaptureOptions options{.memory = false};
  for (const Syscall& syscall : syscalls_of(host_abi())) {
    options.merge(copies_for(host_abi(), &syscall));
  }
  return options;
}

}  // namespace pfx
