#include "pfx/summary/group.hpp"

#include "pfx/events/time_split.hpp"
#include "pfx/syscalls/catalog.hpp"

namespace pfx {
namespace {

constexpr unsigned abi_shift = 40;
constexpr uint64_t unknown_syscall = uint64_t{1} << 32;
// With it, a key stands for all the numbers without a name that found no room in a group.
constexpr uint64_t other_unknowns = uint64_t{1} << 33;
constexpr size_t most_lines = 1024;
constexpr size_t longest_command = 512;

void add_parts(CallStats& stats, const Call& call, uint64_t duration_ns) {
  const std::optional<TimeSplit> split = time_split(call);
  if (!split) {
    stats.unsplit_ns += duration_ns;
    return;
  }
  stats.runq_ns += split->runq_ns;
  stats.sleep_ns += split->sleep_ns;
  stats.io_ns += split->io_ns;
}

}  // namespace

uint64_t syscall_key(Abi abi, uint32_t number, uint32_t subcall) {
  const Syscall* known = find_syscall(abi, number, subcall);
  return static_cast<uint64_t>(abi) << abi_shift |
         (known ? known->index : unknown_syscall | number);
}

SummaryLine summary_line(uint64_t key, CallStats stats) {
  const auto abi = static_cast<Abi>(key >> abi_shift);
  const auto low = static_cast<uint32_t>(key);
  if (key & other_unknowns) return {abi, std::string(others_name), key, std::move(stats)};
  NameBuffer buffer;
  const std::string_view name =
      key & unknown_syscall ? syscall_name(abi, low, 0, buffer) : syscalls_of(abi)[low].name();
  return {abi, std::string(name), key, std::move(stats)};
}

CallStats& Group::stats_of(uint64_t syscall) {
  if (syscall & unknown_syscall && syscalls.size() >= most_lines && !syscalls.contains(syscall)) {
    syscall = syscall >> abi_shift << abi_shift | other_unknowns;
  }
  return syscalls[syscall];
}

void Group::add_to(SyscallTotals& totals) const {
  packed.add_to(totals);
  for (const auto& [syscall, stats] : syscalls) totals[syscall].merge(stats);
}

void Group::pack() {
  SyscallTotals totals;
  add_to(totals);
  packed = PackedTotals(totals);
  syscalls = decltype(syscalls)();
}

void note_command(GroupKey& key, const Thread& thread) {
  if (thread.process == nullptr) return;
  const Process& process = *thread.process;
  const std::string_view kept = std::string_view(process.command_line).substr(0, longest_command);
  if (kept.empty() || key.command_line == kept) return;
  key.command_line = kept;
  key.command_is_cut = process.command_is_cut || kept.size() < process.command_line.size();
}

GroupKey updated_key(const Group& group, const TraceContext& context) {
  GroupKey key = group.key;
  const TraceContext& own = key.node != nullptr ? *key.node->context : context;
  const Thread* thread = own.find_thread(key.tid.value_or(key.pid.value_or(0)));
  if (thread && thread->start_ns == group.start_ns) {
    key.comm = thread->comm;
    note_command(key, *thread);
  }
  return key;
}

CallStats& Group::count(const Call& call) {
  CallStats& stats = stats_of(syscall_key(call.abi, call.number, call.subcall));
  if (const auto duration = call.duration_ns()) {
    stats.add_call(call.error(), *duration);
    add_parts(stats, call, *duration);
  } else {
    stats.add_untimed_call(call.error());
  }
  return stats;
}

}  // namespace pfx
