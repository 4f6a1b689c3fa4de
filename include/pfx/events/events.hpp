// What the record stream means: threads, calls and signals. Every output is an EventSink.
//
// An event, and all that it points to, is valid only while the sink is being called.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pfx/events/gaps.hpp"
#include "pfx/records/captured.hpp"
#include "pfx/records/wire.h"
#include "pfx/syscalls/catalog.hpp"

namespace pfx {

struct ElfIdentity {
  uint16_t machine = 0;
  uint8_t elf_class = 0;
  uint8_t byte_order = 0;
  uint32_t flags = 0;
  pfx_identity_source source = PFX_SOURCE_DEFAULT;
};

// The tracker gives each thread and each process a key. Unlike an id, it stays the same through an
// exec and is never given to another, so sinks keep their state under it (see per_thread.hpp).
enum class ThreadKey : uint64_t {};
enum class ProcessKey : uint64_t {};

class TraceContext;

// One machine's part of a merged replay.
struct FleetNode {
  // A node's own number, made unique among the nodes. Interfaces are found under this.
  uint64_t key_of(uint64_t number) const { return uint64_t{index} << 48 | number; }

  uint32_t index = 0;
  std::string name;                       // raw bytes
  std::string label;                      // printable, and padded to start a line
  const TraceContext* context = nullptr;  // finds this node's threads
};

inline uint64_t key_on(const FleetNode* node, uint64_t number) {
  return node != nullptr ? node->key_of(number) : number;
}

// A container's place in Kubernetes.
struct PodMember {
  std::string pod;        // NAMESPACE/NAME
  std::string container;  // empty if it is unknown
  bool is_sandbox = false;
};

struct ContainerName {
  std::string name;
  PodMember member;
};

// One thread group. An exec changes all of it but the key, the pid and the CPU time.
struct Process {
  ProcessKey key{};
  uint32_t pid = 0;
  uint32_t generation = 0;
  ElfIdentity identity;
  uint64_t identified_ns = 0;
  uint64_t exe_inode = 0;  // 0 until one of its threads has told
  Abi abi = Abi::x86_64;   // of its code; a single call may use another
  std::array<Abi, PFX_GATES> abi_by_gate{};
  // As /proc/PID/cmdline had it when last seen; empty if unknown. It follows on_exec.
  std::string command_line;
  bool command_is_cut = false;
  uint32_t parent_pid = 0;  // comes with a command line that was read from /proc; else 0
  // Of its threads that have ended; at the end of the trace, of all. Empty if not captured.
  std::optional<uint64_t> cpu_ns;
  const FleetNode* node = nullptr;  // null unless recordings are merged
};

struct Thread {
  ThreadKey key{};
  uint32_t tid = 0;
  uint32_t pid = 0;
  uint32_t inner_tid = 0;  // as its own pid namespace sees them
  uint32_t inner_pid = 0;
  uint32_t pid_namespace = 0;
  uint32_t uid = 0;
  uint64_t start_ns = 0;
  uint64_t cgroup_id = 0;
  std::string comm;  // raw bytes
  const Process* process = nullptr;
  const FleetNode* node = nullptr;
  // Set when it ends, or gives up its id at an exec. False if the kernel still holds some of its
  // summary rows, which then come with the next reading of the totals.
  bool rows_complete = true;
  // As with wait(), a leader's end is reported only after that of its last thread.
  bool has_exited = false;
  uint32_t generation = 0;  // these three are as of its latest THREAD or EXEC record
  uint64_t described_ns = 0;
  std::optional<uint32_t> parent_pid;  // as in pfx_thread
};

// Facts about the whole trace, as of the current event. Lives until on_finish returns.
class TraceContext {
 public:
  virtual ~TraceContext() = default;
  virtual const Thread* find_thread(uint32_t /*tid*/) const { return nullptr; }
  // The thread that `viewer` knows by this id.
  virtual const Thread* find_thread_seen_by(const Thread& /*viewer*/, uint32_t /*id*/) const {
    return nullptr;
  }
  // The offsets that give the time of day at `time_ns`.
  pfx_clock clock_at(uint64_t time_ns) const {
    for (auto change = clock_changes.rbegin(); change != clock_changes.rend(); ++change) {
      if (change->since_ns <= time_ns) return *change;
    }
    return {.realtime_offset_ns = start.realtime_offset_ns, .utc_offset_s = start.utc_offset_s};
  }

  pfx_start start{};
  std::vector<pfx_clock> clock_changes;  // oldest first
  Abi host = Abi::x86_64;
  uint64_t revision = 0;                         // rises whenever one of the tables below changes
  std::map<uint64_t, std::string> interfaces;    // by index
  std::map<uint64_t, ContainerName> containers;  // by cgroup id
};

enum class CallState : uint8_t {
  blocked,      // still in progress
  returned,     // `result` is valid
  no_return,    // the thread ended in it
  detached,     // still in progress as the trace of its thread ends
  unavailable,  // it has ended, but its result was lost
};

// Tells a call in progress from all others: its thread, and its `operation`.
using CallId = std::pair<ThreadKey, uint64_t>;

// A syscall, an io_uring operation or a major page fault.
struct Call {
  const Thread* thread = nullptr;
  Abi abi = Abi::x86_64;
  pfx_gate gate = PFX_GATE_NATIVE;
  CallState state = CallState::returned;
  bool entry_seen = true;  // if not, entry_ns is when it was first noticed
  bool resumed = false;    // a syscall that on_blocked has reported
  uint32_t number = 0;     // as passed, x32 bit included
  uint32_t subcall = 0;    // as in pfx_call
  uint32_t sequence = 0;
  uint32_t loss_mark = 0;  // as in pfx_call
  std::array<uint64_t, 6> args{};
  int64_t result = 0;
  uint64_t entry_ns = 0;
  uint64_t exit_ns = 0;  // of a blocked call, when it was reported
  Captured captured;
  // An io_uring operation's id, from 1; 0 for a syscall. A thread can have many in flight.
  uint64_t operation = 0;
  bool has_more = false;   // a multishot operation: further calls with this id follow
  bool cut_short = false;  // capturing ran out of time, so some of its memory or labels are missing
  bool found_program = false;  // so if this exec misses a file, that is an interpreter

  CallId id() const { return {thread->key, operation}; }
  const Syscall* syscall() const { return find_syscall(abi, number, subcall); }  // null if unknown
  bool is_fault() const { return pfx::is_fault(number, subcall); }  // it may be inside a syscall
  bool is_syscall() const { return operation == 0 && !is_fault(); }
  std::string_view kind() const {
    if (operation != 0) return "io_uring";
    return is_fault() ? "fault" : "syscall";
  }
  bool has(Trait trait) const {
    const Syscall* const known = syscall();
    return known && known->has(trait);
  }
  // The errno, restart codes included; 0 unless the call returned a failure.
  int error() const {
    return state == CallState::returned && result < 0 && result >= -4095 ? static_cast<int>(-result)
                                                                         : 0;
  }
  std::optional<uint64_t> duration_ns() const {
    if (state != CallState::returned || !entry_seen) return std::nullopt;
    return exit_ns - entry_ns;
  }
};

struct Signal {
  const Thread* thread = nullptr;
  uint64_t time_ns = 0;
  uint64_t instruction_pointer = 0;
  int number = 0;
  bool stops = false;  // the thread stopped on it
  Bytes info;          // the start of a siginfo_t, in the host's layout
  Captured captured;   // its stack, if it has one
};

struct Exec {
  const Thread* thread = nullptr;
  uint64_t time_ns = 0;
  // A thread other than the leader takes over the leader's id and start time. These are its own.
  uint32_t old_tid = 0;
  uint64_t old_start_ns = 0;
  uint32_t sequence = 0;  // of the execve

  bool changed_id() const { return old_tid != thread->tid; }
};

struct ThreadEnd {
  const Thread* thread = nullptr;
  uint64_t time_ns = 0;
  int status = 0;  // as wait() reports it
  bool detached = false;
  bool last_of_process = false;
  bool superseded = false;  // a leader that another thread's exec replaces; it has no status
};

// Runs on the decoding thread. A call is reported when it ends; only one that blocks, forks, or
// changes its thread's id is reported before that as well.
class EventSink {
 public:
  virtual ~EventSink() = default;

  virtual void on_start(const TraceContext& /*context*/) {}
  // A thread group was identified: before its first call, and again after each exec.
  virtual void on_process(const Process& /*process*/, uint64_t /*time_ns*/) {}
  // `parent` is null unless a traced thread was seen to make it.
  virtual void on_thread(const Thread& /*thread*/, const Thread* /*parent*/, uint64_t /*time_ns*/) {
  }
  // It was renamed or moved to another cgroup.
  virtual void on_thread_changed(const Thread& /*thread*/) {}
  // Comes before the execve's own result, and after the end of a leader that it supersedes.
  virtual void on_exec(const Exec& /*exec*/) {}
  virtual void on_thread_end(const ThreadEnd& /*end*/) {}

  // A call in progress. Its end comes under the same id(), as on_call or on_abandoned, unless its
  // thread or the trace ends first. An operation that is left like that comes here once more, as
  // `detached`, because nothing else would tell that its thread did not wait for it.
  virtual void on_blocked(const Call& /*call*/) {}
  virtual void on_call(const Call& /*call*/) {}
  // The thread's blocked syscall will get no result: it was lost, or a filter dropped it.
  virtual void on_abandoned(const Thread& /*thread*/) {}
  virtual void on_signal(const Signal& /*signal*/) {}
  // The thread was stopped by a signal that another thread took, or that came before the attach.
  virtual void on_stop(const Thread& /*thread*/, int /*signal*/, uint64_t /*time_ns*/) {}
  // `thread` is null for calls that were lost after their thread's last record.
  virtual void on_lost(const Thread* /*thread*/, uint64_t /*calls*/, uint64_t /*time_ns*/) {}

  virtual void on_summary_row(const pfx_summary_row& /*row*/, Abi /*abi*/) {}
  // Every thread that has ended has now had all its rows reported.
  virtual void on_rows_collected() {}
  // A record that the tracker leaves to those who know its type, such as a stack's frame.
  virtual void on_other_record(const pfx_header& /*header*/, Bytes /*record*/) {}
  // At least every 50 ms of a live trace, and soon after any event: the time to flush.
  virtual void on_tick(uint64_t /*time_ns*/) {}
  virtual void on_finish(const TraceEnd& /*end*/) {}
};

}  // namespace pfx
