// Sets of syscalls, as the properties of a recording hold them.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "pfx/filter/syscall_set.hpp"
#include "pfx/store/properties.hpp"
#include "pfx/syscalls/catalog.hpp"

namespace pfx {

using SyscallTest = std::function<bool(Abi, const Syscall&)>;

SyscallTest membership(const SyscallSet& set);

// The host's syscalls that pass the test, in the syntax of -e trace=. They are listed by name,
// since a later release may have other classes and tables.
std::string syscalls_text(const SyscallTest& test);
SyscallSet recorded_syscalls(const store::Recorded& recorded, std::string_view key,
                             std::string_view absent);

struct SyscallCount {
  // "close, openat and 12 more"
  std::string text() const;

  std::set<std::string_view> names;
  size_t calls = 0;  // namesakes in each ABI count apart
};

// Of the syscalls that the recording's host can run, those that pass the test.
SyscallCount count_syscalls(const store::Recorded& recorded, const SyscallTest& test);

}  // namespace pfx
