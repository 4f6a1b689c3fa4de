#pragma once

#include <deque>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "pfx/process/departures.hpp"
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

    uint64_t exec_ns = 0;
    bool has_all_mappings = false;
    uint32_t mount_namespace = 0;
    uint32_t inner_pid = 0;
    uint32_t uid = 0;
    uint64_t start_ns = 0;
    std::unique_ptr<PerfMap> perf_map;
    uint64_t perf_map_batch = 0;  // in which it was last looked at
    bool runs_java = false;

    const AddressSpace& space_of_call(const pfx_header& call) const {
      const bool made_exec = call.tid == call.pid && call.sequence == exec_sequence;
      return made_exec ? space_before_exec : space_of_signal(call);
    }
    const AddressSpace& space_of_signal(const pfx_header& event) const {
      static const AddressSpace unknown;
      return event.generation == generation ? space : unknown;  // the record of an exec was lost
    }
  };

  explicit ProcessMaps(FileAccess& access);

  // Takes any record but a call's.
  void on_record(const pfx_header& header, Bytes record);
  Process& process(uint32_t pid) { return processes_[pid]; }
  uint32_t launched_pid() const {
    return start_.header.flags & PFX_START_LAUNCHED ? start_.header.pid : 0;
  }
  // The records that follow have been captured by now, so a perf map need be read only once for
  // them.
  void begin_batch() { ++batch_; }
  // The function in generated code at an address.
  const PerfMap::Function* generated_function(uint32_t pid, uint64_t address);

 private:
  bool is_in(uint32_t mount_namespace, uint32_t pid) const;
  void on_thread(const pfx_thread& thread);
  void on_mapping(const pfx_mapping& mapping, std::string_view paths);
  void on_tick(uint64_t time_ns);
  void read_from_proc(const pfx_header& thread, uint64_t exe_inode, Process& process);
  void note_runtime(std::string_view path, uint32_t tid, Process& process);
  std::vector<std::string> roots_of(uint32_t pid, uint32_t tid);
  void open_perf_map(uint32_t pid, Process& process);
  void explain_refusal(int error);
  void explain_unnamed_code(uint32_t pid, const Process& process);

  FileAccess& access_;
  MappedFiles files_;
  std::unordered_map<uint32_t, Process> processes_;
  // For each other mount namespace, the first few of its processes that are still alive. Through
  // their roots, the files of a short-lived neighbour are found after it has gone.
  std::unordered_map<uint32_t, std::vector<uint32_t>> elders_;
  std::deque<std::pair<uint64_t, uint32_t>> recent_execs_;  // times and pids
  Departures departures_;
  KernelClock clock_;
  uint64_t next_tidying_ns_ = 0;
  uint64_t batch_ = 1;
  pfx_start start_{};
  uint32_t own_mount_namespace_;
  bool explained_refusal_ = false;
  bool explained_stall_ = false;
  bool explained_unnamed_code_ = false;
};

}  // namespace pfx
