#pragma once

#include <vector>

#include "pfx/events/calls_in_progress.hpp"
#include "pfx/reports/connection_table.hpp"

namespace pfx {

// Turns calls into connections. Whichever call a program uses, the connection's Conversation is
// told the same few things: that it connected, wrote, read, looked for data or lacked room.
class ConnectionTracker {
 public:
  // The descriptors of a poll that are looked at. Any socket of the process may be among the rest.
  static constexpr uint32_t most_polled = 16;

  // Whether it needs this call.
  static bool concerns(const Syscall* syscall);

  void on_start(const TraceContext& context) { table_.start(context.start.header.time_ns); }
  void on_blocked(const Call& call);
  void on_call(const Call& call);
  void on_abandoned(const Thread& thread) { blocked_.erase(syscall_of(thread)); }
  void on_thread_end(const ThreadEnd& end);

  // The longest wait first.
  std::vector<const Connection*> finish(uint64_t end_ns);
  const OtherConnections& others() const { return table_.others(); }

 private:
  void add(const Call& call);
  void add_unfinished(Call call, uint64_t end_ns);
  void touch(Connection& row, const SocketUse& use);

  void transfer(const SocketUse& use, const Transfer& transfer, const CallMeaning& meaning);
  // `failure` is an errno or 0, and `is_at_end` says that a read found the end of the data.
  void look(const SocketUse& use, bool insists, int failure, bool is_at_end);
  void peek(const SocketUse& use, const CallMeaning& meaning);
  void poll(const CallMeaning& meaning);
  void watch(const SocketUse& use, const CallMeaning& meaning);
  void use_option(const SocketUse& use, const CallMeaning& meaning);
  void accept(const SocketUse& use, const SocketAddress& peer);
  void connect(const SocketUse& use, const SocketAddress& peer);
  void close(const SocketUse& use);

  ConnectionTable table_;
  CallsInProgress<HeldCall> blocked_;
  MeaningReader reader_;
  std::vector<Transfer> transfers_;
};

}  // namespace pfx
