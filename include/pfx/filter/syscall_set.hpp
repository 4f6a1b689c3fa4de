#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <string_view>

#include "pfx/syscalls/abi.hpp"

namespace pfx {

// A set of syscalls for each ABI, as -e trace=, raw=, abbrev= and verbose= give it.
class SyscallSet {
 public:
  // The empty set.
  SyscallSet() = default;
  static SyscallSet everything() {
    SyscallSet set;
    set.invert();
    return set;
  }
  // Reads strace's syntax. `option` names the source in errors.
  static SyscallSet parse(std::string_view text, std::string_view option);

  // `number` and `subcall` are as in pfx_call. A number without a name is in the set only if the
  // set says "all", or is a negation.
  bool contains(Abi abi, uint32_t number, uint32_t subcall = 0) const {
    const Members& members = members_[static_cast<size_t>(abi)];
    if (subcall != 0 && !members.all()) return contains_subcall(abi, number, subcall);
    return members[slot(abi, number)];
  }
  bool is_everything() const;
  bool is_nothing() const;

  void add(Abi abi, uint32_t number, uint32_t subcall = 0);
  void add_all(Abi abi) { members_[static_cast<size_t>(abi)].set(); }
  void invert() {
    for (Members& members : members_) members.flip();
  }

 private:
  static constexpr uint32_t plain_numbers = 1024;
  static constexpr uint32_t arm_private_base = 0xf0000;
  static constexpr uint32_t range = 32;  // of Arm's private calls, and of each multiplexer's calls
  static constexpr size_t first_arm_private = plain_numbers;
  static constexpr size_t first_subcall = first_arm_private + range;
  static constexpr size_t any_other = first_subcall + 2 * range;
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
  bool contains_subcall(Abi abi, uint32_t number, uint32_t subcall) const;

  std::array<Members, all_abis.size()> members_{};
};

}  // namespace pfx
