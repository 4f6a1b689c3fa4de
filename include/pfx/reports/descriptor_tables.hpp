#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>

#include <optional>
#include <utility>
#include "pfx/decode/meaning.hpp"
#include "pfx/events/per_thread.hpp"
#include "pfx/plan/compiler.hpp"

namespace pfx {

// What a descriptor refers to, and where it was made. Raw bytes.
struct Opening {
  std::string file;   // a path, or a kind without an inode or a client's port: "pipe"
  std::string stack;  // as FrameTable::stack_of() gives it
};

// Mirrors the kernel's descriptor tables, as far as they were filled during the trace. Threads, and
// processes made with CLONE_FILES, share a table. The standard streams are left out, since they are
// meant to stay open.
class DescriptorTables {
 public:
  // Is given each descriptor that was still open when its table's last user went.
  using LeakSink =
      std::function<void(const Thread& holder, int number, const Opening& opening, bool inherited)>;

  DescriptorTables(const TraceContext& context, LeakSink on_leak)
      : context_(context), on_leak_(std::move(on_leak)) {}

  static bool concerns(const Syscall* syscall);
  static CaptureOptions copies(Abi abi, const Syscall* syscall);

  void on_thread(const Thread& thread, const Thread* parent);
  void on_exec(const Exec& exec);
  void on_thread_end(const ThreadEnd& end);
  void on_blocked(const Call& call);
  void on_call(const Call& call);
  // Reports the tables of the threads that still run.
  void finish();

  // Why the tables may differ from the kernel's.
  const std::set<std::string_view>& gaps() const { return gaps_; }

 private:
  struct Entry {
    std::shared_ptr<const Opening> opening;
    uint64_t opened_ns = 0;
    bool closes_on_exec = false;
    bool inherited = false;
  };
  struct Table {
    std::map<int, Entry> entries;
    bool has_execed = false;
  };
  struct Holder {
    uint32_t tid = 0;
    std::shared_ptr<Table> table;
    std::optional<bool> child_shares;  // of the fork in progress
    bool child_was_seen = false;       // likewise
    std::optional<uint64_t> request;   // its latest that a seccomp supervisor took up
  };

  Holder& holder_of(const Thread& thread);
  std::shared_ptr<Table> copy_of(const Table& table);
  void unshare(Holder& holder);
  bool has_room_for(size_t entries);
  void open(Table& table, int number, Entry entry);
  void open_made(Table& table, const CallMeaning::MadeDescriptor& made, const CallMeaning& meaning);
  void follow_supervisor(const CallMeaning& meaning);
  void close(Table& table, uint32_t first, uint32_t last, const CallMeaning& meaning);
  void describe_socket(Table& table, const CallMeaning& meaning);
  void release(const Thread& thread, Holder holder, bool is_alive);

  const TraceContext& context_;
  MeaningReader reader_;
  LeakSink on_leak_;
  PerThread<Holder> holders_;
  PerProcess<std::weak_ptr<Table>> usual_tables_;  // for threads whose fork was not seen
  size_t entries_ = 0;                             // in all tables
  std::set<std::string_view> gaps_;
  PathBuffer path_{};
};

}  // namespace pfx
