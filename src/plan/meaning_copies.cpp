#include "pfx/plan/meaning_copies.hpp"

#include <algorithm>

#include "pfx/decode/transfers.hpp"

namespace pfx {

CaptureOptions copies_for_paths(Abi /*abi*/, const Syscall* syscall) {
  return {
      .memory = false,
      .descriptors = true,
      .paths = true,
      .working_directory = syscall && syscall->in(SyscallClass::file) && !syscall->has(Role::base)};
}

CaptureOptions copies_for_exact_paths(Abi abi, const Syscall* syscall) {
  CaptureOptions options = copies_for_paths(abi, syscall);
  const bool names_socket = syscall && syscall->has(Role::connecting, Role::bound);
  options.working_directory |= names_socket;
  options.root_directory = names_socket || (syscall && syscall->in(SyscallClass::file));
  return options;
}

CaptureOptions copies_for_waits(Abi /*abi*/, const Syscall* /*syscall*/) {
  return {.memory = false, .awaited_file = true};
}

CaptureOptions copies_for_transfers(const Syscall* syscall, uint32_t data_bytes) {
  const bool has_messages = syscall && syscall->has(Role::messages);
  return {.string_limit = has_messages ? max_messages : std::max(data_bytes, 1U),
          .data_limit = data_bytes,
          .descriptors = true};
}

}  // namespace pfx
