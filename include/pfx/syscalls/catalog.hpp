// Which syscalls, errnos and signals exist. The tables are generated from syscalls/.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "pfx/records/faults.h"
#include "pfx/syscalls/abi.hpp"

namespace pfx {

// strace's classes, as bits. any_stat is %%stat and any_statfs is %%statfs.
enum class SyscallClass : uint32_t {
  file = 1U << 0,
  desc = 1U << 1,
  net = 1U << 2,
  process = 1U << 3,
  signal = 1U << 4,
  ipc = 1U << 5,
  memory = 1U << 6,
  creds = 1U << 7,
  clock = 1U << 8,
  stat = 1U << 9,
  lstat = 1U << 10,
  fstat = 1U << 11,
  any_stat = 1U << 12,
  statfs = 1U << 13,
  fstatfs = 1U << 14,
  any_statfs = 1U << 15,
  pure = 1U << 16,
  wait = 1U << 17,  // our own
};

// These come from the descriptions, and described/trait.hpp lists them.
enum class Trait : uint64_t;   // something that a whole call does
enum class Role : uint8_t;     // what an argument or field is to its call
enum class Effect : uint32_t;  // what a flag or command asks for

constexpr bool is_fault(uint32_t number, uint32_t subcall) {
  return subcall == PFX_FAULT_SUBCALL && number == PFX_FAULT_NUMBER;
}

// One syscall of one ABI, or one subcall of socketcall or ipc, or one io_uring operation, which is
// a subcall of io_uring_enter, or a major page fault. Entries live for ever, so their addresses may
// serve as keys.
struct Syscall {
  std::string_view name() const { return {name_text.data(), name_length}; }
  bool in(SyscallClass set) const { return classes & static_cast<uint32_t>(set); }
  constexpr bool is_fault() const { return pfx::is_fault(number, subcall); }
  bool has(Trait trait) const { return traits & static_cast<uint64_t>(trait); }
  template <typename... Others>
  bool has(Role role, Others... or_these) const {
    return ((roles >> static_cast<unsigned>(role) & 1) || ... || has(or_these));
  }

  uint64_t traits;
  uint64_t roles;   // that its members can have
  uint32_t number;  // as passed: x32 bit included; of a subcall, its multiplexer's
  uint32_t classes;
  uint16_t index;        // its position in syscalls_of(abi)
  uint16_t description;  // see decode/schema.hpp; 0 if it has none
  uint8_t subcall;       // 0 unless it is one
  uint8_t name_length;
  std::array<char, 31> name_text;
};

// All of an ABI's calls by rising number, then its subcalls, and last the fault. Arm's private
// calls are at 0xf0001.
std::span<const Syscall> syscalls_of(Abi abi);

// Nearly every call is found here, several times on its way to the output.
inline constexpr uint32_t direct_slots = 576;
using DirectCalls = std::array<const Syscall*, direct_slots>;
extern const std::array<DirectCalls, all_abis.size()> direct_calls;
const Syscall* find_unusual_syscall(Abi abi, uint32_t number, uint32_t subcall);

// In constant time; null for an unknown number. An unknown subcall yields its multiplexer, and the
// version in the high 16 bits of ipc's selector is ignored.
inline const Syscall* find_syscall(Abi abi, uint32_t number, uint32_t subcall = 0) {
  return subcall == 0 && number < direct_slots ? direct_calls[static_cast<size_t>(abi)][number]
                                               : find_unusual_syscall(abi, number, subcall);
}

// The call of this name; a direct one rather than a subcall. Linear: for set-up code.
const Syscall* syscall_named(Abi abi, std::string_view name);

// Whether this is an io_uring operation that does the work of the syscall of that name.
bool stands_for(const Syscall& operation, std::string_view name);

// Takes "%file", "%%stat", "%network" and so on.
std::optional<SyscallClass> syscall_class_named(std::string_view name);

// Room for a name that has to be made up.
using NameBuffer = std::array<char, 32>;

// The name that strace prints: "openat", or "syscall_0x270f" for an unknown number.
std::string_view syscall_name(Abi abi, uint32_t number, uint32_t subcall, NameBuffer& buffer);

// Errnos and signals are numbered alike on all six ABIs. Unknown ones have empty names.
std::string_view errno_name(int error);     // "ENOENT", "ERESTARTSYS"
std::string_view errno_message(int error);  // as strace words it
std::optional<int> errno_named(std::string_view name);
// Whether the kernel restarts the call or turns the error into EINTR; strace prints "= ?".
constexpr bool is_restart(int error) { return error >= 512 && error <= 516 && error != 515; }

inline constexpr int last_signal = 64;
std::string_view signal_name(int number);  // "SIGTERM", "SIGRTMIN", "SIGRT_2"
// In any case, with or without "SIG". Not numbers.
std::optional<int> signal_named(std::string_view name);

}  // namespace pfx
