// The machine's threads and processes. Nothing here stops a task or reads its storage.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pfx/base/mapped_ranges.hpp"
#include "pfx/base/task_stat.hpp"
#include "pfx/blocked/census.hpp"
#include "pfx/blocked/waiter.hpp"

namespace pfx {

std::string task_path(uint32_t tid, std::string_view file);

struct TaskStatus {
  bool is_dead() const { return state == 'Z' || state == 'X'; }

  Party party;
  char state = 0;
  uint32_t parent_pid = 0;
  uint64_t switches = 0;  // grows whenever the thread leaves a CPU
  uint64_t caught_signals = 0;
  // Its id and its process group's in each pid namespace, from the tracer's inwards.
  std::vector<uint32_t> ids;
  std::vector<uint32_t> group_ids;
};

std::optional<TaskStatus> read_status(uint32_t tid);

// Empty if the thread runs, or is out of reach.
std::optional<SleepingCall> read_sleeping_call(uint32_t tid);

// An address on arm64 may have a tag in its top byte.
inline uint64_t without_tag(uint64_t address) { return address << 8 >> 8; }

// Fails unless all of the bytes are in RAM, so that it never makes the kernel fetch a page.
bool read_resident_memory(uint32_t tid, uint64_t address, std::span<std::byte> bytes);

// An index of a census's threads. What it adds from /proc is read when first needed, and then kept.
class Tasks {
 public:
  using Thread = pfx_census_thread;

  Tasks(CensusTaker& census_taker, Progress& progress)
      : census_taker_(census_taker), progress_(progress) {}
  void index(const Census& census);

  const TaskStatus* status(uint32_t tid);
  // Null if the thread had ended by the census, or began after it.
  const Thread* thread(uint32_t tid) const;
  bool has_ended(uint32_t tid);
  const std::vector<const Thread*>& threads_with_inner_id(uint32_t id) { return by_inner_id_[id]; }
  // Whether a thread outside the tracer's pid namespace may have this id in its own.
  bool may_be_hidden(uint32_t id);
  const Thread* only_thread_with_exit_word(uint64_t memory, uint64_t address) const;

  const std::vector<uint32_t>& live_threads_of(uint32_t pid);
  const std::vector<const TaskStatus*>& children_of(uint32_t pid);
  // Whether a timer is set to run one of the process's signal handlers.
  bool has_handled_timer(uint32_t pid);

  // Empty if they cannot be read.
  const std::vector<MappedRange>& mappings_of(const Thread& thread);
  const MappedRange* mapping_at(const Thread& thread, uint64_t address);

 private:
  CensusTaker& census_taker_;
  Progress& progress_;
  std::map<uint32_t, const Thread*> by_id_;
  std::map<uint32_t, std::vector<const Thread*>> by_inner_id_;
  std::map<std::pair<uint64_t, uint64_t>, const Thread*> by_exit_word_;  // null if several have it
  std::map<uint32_t, std::optional<TaskStatus>> statuses_;
  std::map<uint32_t, bool> hidden_ids_;
  std::map<uint32_t, std::vector<uint32_t>> live_threads_;
  std::map<uint32_t, std::vector<const TaskStatus*>> children_;
  std::map<uint64_t, std::vector<MappedRange>> mappings_;  // by memory
};

}  // namespace pfx
