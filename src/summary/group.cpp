#include "pfx/summary/group.hpp"

#include "pfx/syscalls/catalog.hpp"

namespace pfx {
namespace {

constexpr unsigned abi_shift = 40;
constexpr uint64_t unknown_syscall = uint64_t{1} << 32;

}  // namespace

uint64_t syscall_key(Abi abi, uint32_t number, uint32_t subcall) {
  const Syscall* known = find_syscall(abi, number, subcall);
  return static_cast<uint64_t>(abi) << abi_shift |
         (known ? known->index : unknown_syscall | number);
}

SummaryLine summary_line(uint64_t key, CallStats stats) {
  const auto abi = static_cast<Abi>(key >> abi_shift);
  const auto low = static_cast<uint32_t>(key);
  NameBuffer buffer;
  const std::string_view name =
      key & unknown_syscall ? syscall_name(abi, low, 0, buffer) : syscalls_of(abi)[low].name();
  return {abi, std::string(name), key, std::move(stats)};
}

CallStats& Group::count(const Call& call) {
  CallStats& stats = syscalls[syscall_key(call.abi, call.number, call.subcall)];
  if (const auto duration = call.duration_ns()) {
    stats.add_call(call.error(), *duration);
  } else {
    stats.add_untimed_call(call.error());
  }
  return stats;
}

}  // namespace pfx
