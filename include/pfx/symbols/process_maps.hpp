#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "pfx/symbols/address_space.hpp"
#include "pfx/symbols/perf_map.hpp"

namespace pfx {

// Follows each traced process's address space through the records of its forks, execs and mappings.
class ProcessMaps {
 public:
  struct Process {
    AddressSpace space;
    uint32_t generation = 0;
    // An execve's record comes after the exec, but its stack is the old program's.
    AddressSpace space_before_exec;
    std::optional<uint32_t> exec_sequence;

    bool has_all_mappings = false;
    uint32_t mount_namespace = 0;
    uint32_t inner_pid = 0;
    uint32_t uid = 0;
    uint64_t start_ns = 0;
    std::unique_ptr<PerfMap> perf_map;
    uint64_t perf_map_checked_ns = 0;

    const AddressSpace& space_of_call(const pfx_header& call) const {
      const bool made_exec = call.tid == call.pid && call.sequence == exec_sequence;
      return made_exec ? space_before_exec : space;
    }
  };

  ProcessMaps();

  // Takes any record but a call's.
  void on_record(const pfx_header& header, Bytes record);
  Process& process(uint32_t pid) { return processes_[pid]; }
  uint32_t launched_pid() const {
    return start_.header.flags & PFX_START_LAUNCHED ? start_.header.pid : 0;
  }
  // The function in generated code at an address, as of `time_ns`.
  const PerfMap::Function* generated_function(uint32_t pid, uint64_t address, uint64_t time_ns);

 private:
  void on_thread(const pfx_thread& thread);
  void on_mapping(const pfx_mapping& mapping, std::string_view paths);
  void read_from_proc(const pfx_thread& thread, Process& process);
  std::vector<std::string> roots_of(uint32_t pid, uint32_t tid);
  void open_perf_map(uint32_t pid, Process& process);
  void explain_refusal();

  MappedFiles files_;
  std::unordered_map<uint32_t, Process> processes_;
  pfx_start start_{};
  uint32_t own_mount_namespace_;
  bool explained_refusal_ = false;
};

}  // namespace pfx
