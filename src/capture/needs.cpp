#include "pfx/capture/needs.hpp"

#include <algorithm>
#include <utility>

namespace pfx {
namespace {

CaptureNeeds::Calls either(CaptureNeeds::Calls first, CaptureNeeds::Calls second) {
  if (!first) return second;
  return [first = std::move(first), second = std::move(second)](const Syscall* syscall) {
    return first(syscall) || second(syscall);
  };
}

}  // namespace

void CaptureNeeds::merge(const CaptureNeeds& other) {
  exits_suffice = !needs_entries() && !other.needs_entries();
  if (other.calls) {
    successes =
        either(successes ? successes : calls, other.successes ? other.successes : other.calls);
    of_any_file = either(of_any_file ? of_any_file : calls,
                         other.of_any_file ? other.of_any_file : other.calls);
    calls = either(calls, other.calls);
  }
  if (other.copies) {
    copies = [own = copies, added = other.copies](Abi abi, const Syscall* syscall) {
      CaptureOptions options = added(abi, syscall);
      if (own) options.merge(own(abi, syscall));
      return options;
    };
  }
  if (other.span_copies) span_copies = other.span_copies;
  summary_rows |= other.summary_rows;
  blocked_calls |= other.blocked_calls;
  exact_times |= other.exact_times;
  sources.insert(other.sources.begin(), other.sources.end());
  command_lines |= other.command_lines;
  cpu_times |= other.cpu_times;
  container_names |= other.container_names;
  signal_stacks |= other.signal_stacks;
  stack_bytes = std::max(stack_bytes, other.stack_bytes);
}

bool CaptureNeeds::needs_entries() const {
  return summary_rows || exact_times || blocked_calls || ((calls || copies) && !exits_suffice);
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
