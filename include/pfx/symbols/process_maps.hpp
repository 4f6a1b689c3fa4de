#pragma once

#include <deque>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "pfx/base/mapped_ranges.hpp"
#include "pfx/capture/clock.hpp"
#include "pfx/events/per_thread.hpp"
#include "pfx/process/tracker.hpp"
#include "pfx/symbols/address_space.hpp"
#include "pfx/symbols/perf_map.hpp"
#include "pfx/symbols/process_runtimes.hpp"

namespace pfx {

// Keeps each traced process's address space, from the records of its mappings.
class ProcessMaps final : public EventSink {
 public:
  // The code of a process between two execs.
  struct Program {
    AddressSpace space;
    ProcessRuntimes runtimes;
    uint64_t batch = 0;  // in which they were last updated
  };

  struct Maps {
    Program program;
    uint32_t generation = 0;
    // An execve's record comes after the exec, but its stack is the old program's.
    Program before_exec;
    std::optional<uint32_t> exec_sequence;

    uint64_t exec_ns = 0;
    bool has_all_mappings = false;
    uint32_t mount_namespace = 0;
    uint32_t inner_pid = 0;
    uint32_t uid = 0;
    uint64_t start_ns = 0;
    std::unique_ptr<PerfMap> perf_map;
    uint64_t perf_map_batch = 0;  // in which it was last looked at

    // If the generation has changed without an EXEC record, nothing that is known still holds.
    void move_to(uint32_t new_generation) {
      if (generation != 0 && generation != new_generation) *this = Maps();
      generation = new_generation;
    }
  };

  ProcessMaps(const ProcessRuntimes::Tools& tools, const Tracker& tracker);

  // Starts the runtimes of a running process once before the trace, so that those which BPF must
  // know of have their frames from the first call on.
  void prepare(uint32_t pid);
  // Takes MAPPING and FILE_START records, and passes over others.
  void on_record(const pfx_header& header, Bytes record);
  void on_start(const TraceContext& context) override;
  void on_thread(const Thread& thread, const Thread* parent, uint64_t time_ns) override;
  void on_thread_changed(const Thread& thread) override;
  void on_exec(const Exec& exec) override;
  void on_thread_end(const ThreadEnd& end) override;

  // The program that made a call or took a signal; an empty one if the record of an exec was lost.
  Program& program_of(const Process& process, const pfx_header& event);
  std::span<Runtime* const> runtimes_now(const Process& process);
  bool is_launched(const Process& process) const {
    return tracker_.start.header.flags & PFX_START_LAUNCHED &&
           tracker_.start.header.pid == process.pid;
  }
  // The records that follow have been captured by now, so a perf map or a runtime's memory need be
  // read only once for them.
  void end_batch();
  // The function in generated code at an address.
  const PerfMap::Function* generated_function(const Process& process, uint64_t address);

 private:
  Maps& of(const Process& process) { return maps_[process]; }
  Maps* find(uint32_t pid);
  Program& updated(const Process& process, Program& program);
  void on_mapping(const pfx_mapping& mapping, std::string_view paths);
  void on_tick(uint64_t time_ns) override;
  void read_from_proc(const Process& process, uint32_t tid, uint64_t exe_inode);
  Region open_range(const MappedRange& range, uint32_t tid, const std::vector<std::string>& roots);
  std::vector<std::string> roots_of(const Process& process, uint32_t tid);
  void open_perf_map(const Process& process);
  void explain_refusal(int error);
  void explain_unnamed_code(uint32_t pid, const Maps& maps);

  ProcessRuntimes::Tools tools_;
  FileAccess& access_;
  const Tracker& tracker_;
  MappedFiles files_;
  PerProcess<Maps> maps_;
  Program unknown_program_;
  std::vector<uint32_t> read_processes_;  // whose runtimes were used in this batch
  // For each other mount namespace, the first few of its processes that are still alive. Through
  // their roots, the files of a short-lived neighbour are found after it has gone.
  std::unordered_map<uint32_t, std::vector<uint32_t>> namespace_members_;
  std::deque<std::pair<uint64_t, uint32_t>> recent_execs_;  // times and pids
  KernelClock clock_;
  uint64_t next_tidying_ns_ = 0;
  uint64_t batch_ = 1;
  uint32_t own_mount_namespace_;
  bool explained_refusal_ = false;
  bool explained_stall_ = false;
  bool explained_unnamed_code_ = false;
};

}  // namespace pfx
