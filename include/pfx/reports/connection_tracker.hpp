#pragma once

#include <vector>

#include "pfx/events/calls_in_progress.hpp"
#include "pfx/plan/compiler.hpp"
#include "pfx/reports/connection_table.hpp"

namespace pfx {

// For a report that looks into the connections. Each is told after the row has been updated.
class ConnectionListener {
 public:
  virtual ~ConnectionListener() = default;
  virtual void on_data(const Connection& row, const SocketUse& use, const Transfer& transfer) = 0;
  // The connection failed, or with an `error` of 0, the peer ended its data.
  virtual void on_hang_up(const Connection& row, int error, uint64_t time_ns) = 0;
  // The row is about to leave the table, to make room.
  virtual void on_eviction(const Connection& row, uint64_t now_ns) = 0;
};

// Turns calls into connections. Whichever call a program uses, the connection's Conversation is
// told the same few things: that it connected, wrote, read, looked for data or lacked room.
class ConnectionTracker {
 public:
  // The descriptors of a poll that are looked at. Any socket of the process may be among the rest.
  static constexpr uint32_t most_polled = 16;

  // Whether it needs this call, and what of it, with `data_bytes` of each buffer.
  static bool concerns(const Syscall* syscall);
  static CaptureOptions copies(const Syscall* syscall, uint32_t data_bytes);

  explicit ConnectionTracker(ConnectionListener* listener = nullptr) : listener_(listener) {}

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
  void observe(Connection& row, const SocketUse& use);
  void note_end_of_client(Connection& row, const SocketUse& use);
  void fail(Connection& row, int error, uint64_t time_ns);
  void hang_up(Connection& row, int error, uint64_t time_ns);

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

  ConnectionListener* listener_;
  ConnectionTable table_;
  CallsInProgress<HeldCall> blocked_;
  MeaningReader reader_;
  std::vector<Transfer> transfers_;
};

}  // namespace pfx
