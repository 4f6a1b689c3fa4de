// What must be captured of a call for the parts of its meaning.
#pragma once

#include "pfx/plan/compiler.hpp"

namespace pfx {

// For NamedFiles. A socket's name also needs the call's memory, and descriptors past -s in a list
// need `all_descriptors`.
CaptureOptions copies_for_paths(Abi abi, const Syscall* syscall);

// The same for NamedFiles::exact_path().
CaptureOptions copies_for_exact_paths(Abi abi, const Syscall* syscall);

// For CallMeaning::awaited.
CaptureOptions copies_for_waits(Abi abi, const Syscall* syscall);

// For transfers and socket addresses, with `data_bytes` of each buffer.
CaptureOptions copies_for_transfers(const Syscall* syscall, uint32_t data_bytes);

}  // namespace pfx
