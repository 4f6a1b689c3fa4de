#include "pfx/syscalls/catalog.hpp"
#include "described/trait.hpp"
#include "pfx/records/uring.h"

#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cstring>

namespace pfx {
namespace {

struct ErrnoName {
  int number;
  std::array<char, 24> name;
};

struct StandIn {
  uint8_t subcall;
  std::array<char, 24> syscall;
};

#include "described/catalog.inc"
#include "described/trait.hpp"

// Every ABI's numbers, Arm's private ones and the subcalls fold into one small range of slots.
constexpr uint32_t arm_private_base = 0xf0000;
constexpr uint32_t group_slots = 32;
constexpr uint32_t socketcall_slots = direct_slots + group_slots;
constexpr uint32_t ipc_slots = socketcall_slots + group_slots;
constexpr uint32_t operation_slots = ipc_slots + group_slots;

constexpr uint32_t slot_of(uint32_t number) {
  number &= ~PFX_X32_SYSCALL_BIT;
  if (number < direct_slots) return number;
  return number - arm_private_base < group_slots ? direct_slots + number - arm_private_base : 0;
}

struct AbiCalls {
  constexpr explicit AbiCalls(std::span<const Syscall> all) : calls(all) {
    for (const Syscall& call : calls) {
      if (call.subcall == 0) slots.at(slot_of(call.number)) = call.index;
    }
    for (const Syscall& call : calls) {
      const uint64_t traits = calls[slots[slot_of(call.number)]].traits;
      const bool of_ipc = traits & static_cast<uint64_t>(Trait::multiplexes_ipc);
      if (call.traits & static_cast<uint64_t>(Trait::ring_operation)) {
        slots.at(operation_slots + call.subcall) = call.index;
      } else if (call.subcall && !call.is_fault()) {
        slots.at((of_ipc ? ipc_slots : socketcall_slots) + call.subcall) = call.index;
      }
    }
  }

  std::span<const Syscall> calls;
  std::array<uint16_t, operation_slots + PFX_URING_SUBCALLS> slots{};
};

constexpr std::array<AbiCalls, all_abis.size()> abi_calls{
    AbiCalls(x86_64_calls),  AbiCalls(i386_calls), AbiCalls(x32_calls),
    AbiCalls(aarch64_calls), AbiCalls(arm_calls),  AbiCalls(riscv64_calls)};

// Holds one more than the position of each number's first name.
constexpr auto errno_slots = [] {
  std::array<uint8_t, 544> slots{};
  for (size_t index = std::size(errno_names); index > 0; --index) {
    slots.at(errno_names[index - 1].number) = static_cast<uint8_t>(index);
  }
  return slots;
}();

constexpr std::array<std::string_view, 18> class_names{
    "%file", "%desc",  "%net",   "%process", "%signal", "%ipc",     "%memory",  "%creds", "%clock",
    "%stat", "%lstat", "%fstat", "%%stat",   "%statfs", "%fstatfs", "%%statfs", "%pure",  "%wait"};

constexpr std::array<std::array<char, 10>, last_signal + 1> signal_names{{
    {""},         {"SIGHUP"},   {"SIGINT"},    {"SIGQUIT"},  {"SIGILL"},    {"SIGTRAP"},
    {"SIGABRT"},  {"SIGBUS"},   {"SIGFPE"},    {"SIGKILL"},  {"SIGUSR1"},   {"SIGSEGV"},
    {"SIGUSR2"},  {"SIGPIPE"},  {"SIGALRM"},   {"SIGTERM"},  {"SIGSTKFLT"}, {"SIGCHLD"},
    {"SIGCONT"},  {"SIGSTOP"},  {"SIGTSTP"},   {"SIGTTIN"},  {"SIGTTOU"},   {"SIGURG"},
    {"SIGXCPU"},  {"SIGXFSZ"},  {"SIGVTALRM"}, {"SIGPROF"},  {"SIGWINCH"},  {"SIGIO"},
    {"SIGPWR"},   {"SIGSYS"},   {"SIGRTMIN"},  {"SIGRT_1"},  {"SIGRT_2"},   {"SIGRT_3"},
    {"SIGRT_4"},  {"SIGRT_5"},  {"SIGRT_6"},   {"SIGRT_7"},  {"SIGRT_8"},   {"SIGRT_9"},
    {"SIGRT_10"}, {"SIGRT_11"}, {"SIGRT_12"},  {"SIGRT_13"}, {"SIGRT_14"},  {"SIGRT_15"},
    {"SIGRT_16"}, {"SIGRT_17"}, {"SIGRT_18"},  {"SIGRT_19"}, {"SIGRT_20"},  {"SIGRT_21"},
    {"SIGRT_22"}, {"SIGRT_23"}, {"SIGRT_24"},  {"SIGRT_25"}, {"SIGRT_26"},  {"SIGRT_27"},
    {"SIGRT_28"}, {"SIGRT_29"}, {"SIGRT_30"},  {"SIGRT_31"}, {"SIGRT_32"},
}};

}  // namespace

std::span<const Syscall> syscalls_of(Abi abi) { return abi_calls[static_cast<size_t>(abi)].calls; }

constinit const std::array<DirectCalls, all_abis.size()> direct_calls = [] {
  std::array<DirectCalls, all_abis.size()> tables{};
  for (size_t abi = 0; abi < tables.size(); ++abi) {
    for (const Syscall& call : abi_calls[abi].calls) {
      if (call.subcall == 0 && call.number < direct_slots) tables[abi][call.number] = &call;
    }
  }
  return tables;
}();

const Syscall* find_unusual_syscall(Abi abi, uint32_t number, uint32_t subcall) {
  const AbiCalls& table = abi_calls[static_cast<size_t>(abi)];
  if (is_fault(number, subcall)) return &table.calls.back();
  const Syscall& call = table.calls[table.slots[slot_of(number)]];
  if (call.number != number) return nullptr;
  if (subcall == 0) return &call;
  if (slot_of(number) == PFX_URING_ENTER) {
    const uint16_t known = table.slots[operation_slots + subcall % PFX_URING_SUBCALLS];
    return &table.calls[known ? known : table.slots[operation_slots + PFX_URING_UNKNOWN]];
  }
  const bool is_ipc = call.has(Trait::multiplexes_ipc);
  if (!is_ipc && !call.has(Trait::multiplexes_sockets)) return &call;
  const uint32_t selector = is_ipc ? subcall & 0xffff : subcall;
  if (selector >= group_slots) return &call;
  const uint16_t index = table.slots[(is_ipc ? ipc_slots : socketcall_slots) + selector];
  return index ? &table.calls[index] : &call;
}

const Syscall* syscall_named(Abi abi, std::string_view name) {
  const auto calls = syscalls_of(abi);
  const auto found = std::ranges::find(calls, name, &Syscall::name);
  return found == calls.end() ? nullptr : &*found;
}

bool stands_for(const Syscall& operation, std::string_view name) {
  return operation.has(Trait::ring_operation) &&
         std::ranges::any_of(stand_ins, [&](const StandIn& row) {
           return row.subcall == operation.subcall && name == row.syscall.data();
         });
}

std::optional<SyscallClass> syscall_class_named(std::string_view name) {
  if (name == "%network") return SyscallClass::net;
  const auto* const found = std::ranges::find(class_names, name);
  if (found == class_names.end()) return std::nullopt;
  return static_cast<SyscallClass>(1U << (found - class_names.begin()));
}

std::string_view syscall_name(Abi abi, uint32_t number, uint32_t subcall, NameBuffer& buffer) {
  if (const Syscall* call = find_syscall(abi, number, subcall)) return call->name();
  // The kernel takes the number as an int, and strace widens that.
  const auto shown = static_cast<uint64_t>(int64_t{static_cast<int32_t>(number)});
  constexpr std::string_view prefix = "syscall_0x";
  char* const digits = std::ranges::copy(prefix, buffer.data()).out;
  return {buffer.data(), std::to_chars(digits, buffer.data() + buffer.size(), shown, 16).ptr};
}

std::string_view errno_name(int error) {
  const size_t slot = static_cast<size_t>(error) < errno_slots.size() ? errno_slots[error] : 0;
  return slot ? errno_names[slot - 1].name.data() : "";
}

std::string_view errno_message(int error) {
  switch (error) {
    case 512:
      return "To be restarted if SA_RESTART is set";
    case 513:
      return "To be restarted";
    case 514:
      return "To be restarted if no handler";
    case 516:
      return "Interrupted by signal";
    default:
      const char* const message = strerrordesc_np(error);
      return message ? message : "";
  }
}

std::optional<int> errno_named(std::string_view name) {
  for (const ErrnoName& known : errno_names) {
    if (name == known.name.data()) return known.number;
  }
  return std::nullopt;
}

std::string_view signal_name(int number) {
  return number >= 0 && number <= last_signal ? signal_names[number].data() : "";
}

std::optional<int> signal_named(std::string_view name) {
  const auto is = [&](std::string_view known) {
    return known.size() == name.size() && strncasecmp(known.data(), name.data(), name.size()) == 0;
  };
  for (int number = 1; number <= last_signal; ++number) {
    if (is(signal_name(number)) || is(signal_name(number).substr(3))) return number;
  }
  return std::nullopt;
}

}  // namespace pfx
