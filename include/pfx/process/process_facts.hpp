#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "pfx/events/events.hpp"
#include "pfx/records/process.h"
#include "pfx/records/stream.hpp"

namespace pfx {

// Adds the facts about processes that the kernel's hooks do not send: the command line or title of
// one that has not been seen to exec, and the CPU time of one that outlives the trace. Runs on the
// decoding thread.
//
// Reading /proc/PID/cmdline can wait for as long as the process's memory is locked, which a hung
// mount can make for ever. So a thread of its own does that, and nothing waits long for it.
class ProcessFactFinder final : public RecordSink {
 public:
  explicit ProcessFactFinder(RecordSink& next);
  ProcessFactFinder(const ProcessFactFinder&) = delete;
  ProcessFactFinder& operator=(const ProcessFactFinder&) = delete;
  ~ProcessFactFinder() override;

  void on_records(Bytes records) override;

 private:
  class Reader;
  struct Watched {
    uint32_t generation = 0;
    uint64_t since_ns = 0;
    uint64_t next_read_ns = 0;
    size_t command_hash = 0;  // of the one that was sent last
  };

  void watch(const pfx_header& header);
  void ask_for_due_commands(uint64_t now_ns);
  void add_commands(uint64_t now_ns);
  void add_cpu_times(uint64_t now_ns);

  RecordSink& next_;
  std::shared_ptr<Reader> reader_;                   // its thread may outlive this
  std::unordered_map<uint32_t, Watched> processes_;  // the living ones, by pid
  uint64_t next_scan_ns_ = 0;
  std::vector<std::byte> added_;
};

// Applies a COMMAND or CPU_TIME record. Any bytes are safe to give it.
void note_process_fact(Process& process, Bytes record);

// A new process shows its parent's command line until it has one of its own.
void inherit_command_line(Process& child, const Process& parent);

}  // namespace pfx
