#include "pfx/capture/sizes.hpp"

#include <unistd.h>

#include <algorithm>

#include "pfx/base/files.hpp"
#include "pfx/base/units.hpp"
#include "pfx/decode/transfers.hpp"
#include "pfx/target/cgroup.hpp"

namespace pfx {

namespace {

// Strings and arrays can be long too, but no program passes them in bulk.
uint32_t longest_payload(const CaptureNeeds& needs) {
  uint32_t longest = 0;
  for (const Syscall& syscall : syscalls_of(host_abi())) {
    if (!moves_data(syscall)) continue;
    const CaptureOptions copies = needs.copies_for(host_abi(), &syscall);
    longest = std::max(
        longest, copies.dump_reads || copies.dump_writes ? max_string_limit : copies.data_bytes());
  }
  return longest;
}

}  // namespace

MachineSize measure_machine() {
  uint64_t memory = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
  for (const Cgroup& own : CgroupTree().groups_of(getpid())) {
    if (own.hierarchy.id != 0 && own.hierarchy.controller != "memory") continue;
    const char* const file = own.hierarchy.id == 0 ? "/memory.max" : "/memory.limit_in_bytes";
    for (std::optional<Cgroup> group = own; group; group = group->parent()) {
      const std::string limit = read_file(group->folder + file).value_or("");
      const std::optional<uint64_t> bytes = to_number<uint64_t>(limit.substr(0, limit.find('\n')));
      memory = std::min(memory, bytes.value_or(memory));
    }
  }
  return {static_cast<unsigned>(sysconf(_SC_NPROCESSORS_ONLN)), memory};
}

TuningConfig with_default_sizes(TuningConfig chosen, const CaptureNeeds& needs,
                                const MachineSize& machine) {
  const CaptureOptions copies = needs.copies_for_any();
  // Of sockets, more than this comes only at a bounded rate.
  const uint32_t usual_socket_bytes = std::min<uint32_t>(copies.socket_bytes, 2 * kibibyte);
  const uint32_t longest_copy = std::max(longest_payload(needs), usual_socket_bytes);
  const bool copies_bulk = longest_copy > 2 * kibibyte;
  // The buffer holds what the CPUs can write in 20 ms or more.
  const uint64_t for_a_cpu = longest_copy > 16 * kibibyte             ? 64 * mebibyte
                             : copies_bulk || copies.stack_bytes != 0 ? 32 * mebibyte
                             : longest_copy > 256                     ? 16 * mebibyte
                                                                      : 8 * mebibyte;
  // This much holds one CPU's calls while a hypervisor pauses another for a tenth of a second.
  const uint64_t least = needs.calls ? 32 * mebibyte : 0;
  // A larger one would only be slow to set up, since one thread drains it.
  const uint64_t most_buffer = std::min(512 * mebibyte, machine.memory_bytes / 8);
  const uint64_t buffer = std::max(for_a_cpu * std::clamp(machine.cpus, 2U, 16U), least);
  // Data is copied far faster than it can be printed, and need not compress.
  constexpr uint64_t largest_spool = 2 * gibibyte;
  const uint64_t spool = copies_bulk ? largest_spool : 256 * mebibyte;
  if (chosen.buffer_bytes == 0) chosen.buffer_bytes = std::min(buffer, most_buffer);
  // A longer backlog could not be skipped promptly on Ctrl-C.
  chosen.backlog_bytes = std::max(4 * gibibyte, 16 * chosen.spool_bytes);
  if (chosen.spool_bytes == 0) {
    const uint64_t most = std::min(largest_spool, machine.memory_bytes / 4);
    chosen.spool_bytes = std::min(spool, most);
    chosen.spool_stretch = static_cast<unsigned>(most / chosen.spool_bytes);
  }
  return chosen;
}

}  // namespace pfx
