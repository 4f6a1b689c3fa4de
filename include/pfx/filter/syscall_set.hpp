#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string_view>
#include <vector>

#include "pfx/records/uring.h"
#include "pfx/syscalls/abi.hpp"

namespace pfx {

// The classes that a set may name.
inline constexpr std::array<std::string_view, 21> syscall_class_names{
    "%clock",  "%creds", "%desc",   "%faults", "%file",    "%fstat",   "%fstatfs",
    "%ipc",    "%lstat", "%memory", "%net",    "%network", "%process", "%pure",
    "%signal", "%stat",  "%%stat",  "%statfs", "%%statfs", "%uring",   "%wait"};

// Every ABI's syscall names, sorted and without repeats.
std::vector<std::string_view> all_syscall_names();

// Whether a set asks for io_uring's operations by name, as %uring and uring:read do.
bool names_operations(std::string_view text);
// Likewise for major page faults.
bool names_faults(std::string_view text);

// A set of syscalls for each ABI, as -e trace=, raw=, abbrev= and verbose= give it.
class SyscallSet {
 public:
  // The empty set.
  SyscallSet() = default;
  static SyscallSet everything() {
    SyscallSet set;
    for (Members& members : set.members_) members.set();
    return set;
  }
  // Reads strace's syntax. `option` names the source in errors.
  static SyscallSet parse(std::string_view text, std::string_view option);

  // `number` and `subcall` are as in pfx_call. As in strace, a number without a name is in every
  // parsed set, even "none".
  bool contains(Abi abi, uint32_t number, uint32_t subcall = 0) const {
    return members_[static_cast<size_t>(abi)]
                   [subcall == 0 ? slot(abi, number) : slot(abi, number, subcall)];
  }
  bool is_everything() const;

 private:
  static constexpr uint32_t plain_numbers = 1024;
  static constexpr uint32_t arm_private_base = 0xf0000;
  static constexpr uint32_t range = 32;  // of Arm's private calls, and of each multiplexer's calls
  static constexpr size_t first_arm_private = plain_numbers;
  static constexpr size_t first_subcall = first_arm_private + range;
  static constexpr size_t first_operation = first_subcall + 2 * range;
  static constexpr size_t fault = first_operation + PFX_URING_SUBCALLS;
  static constexpr size_t any_other = fault + 1;
  using Members = std::bitset<any_other + 1>;

  static size_t slot(Abi abi, uint32_t number) {
    if (abi == Abi::x32) number &= ~PFX_X32_SYSCALL_BIT;
    if (number < plain_numbers) return number;
    if (abi == Abi::arm && number - arm_private_base < range) {
      return first_arm_private + (number - arm_private_base);
    }
    return any_other;
  }
  static size_t slot(Abi abi, uint32_t number, uint32_t subcall);

  std::array<Members, all_abis.size()> members_{};
};

}  // namespace pfx
