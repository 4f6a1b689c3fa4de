#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "pfx/reports/connection_tracker.hpp"
#include "pfx/requests/exchange.hpp"

namespace pfx {

// Gives each connection that moves data an Exchange, and keeps all of them within bounds.
class RequestFollower final : ConnectionListener, Exchange::Sink {
 public:
  using Visitor = std::function<void(const Request&, const Connection&, bool is_client)>;
  struct Omissions {
    uint64_t unpaired = 0;
    uint64_t uncaptured = 0;
    bool lacked_memory = false;
  };

  explicit RequestFollower(Visitor visit) : visit_(std::move(visit)) {}

  // Is to be given every event; but these two go here.
  ConnectionTracker& tracker() { return tracker_; }
  void on_call(const Call& call);
  void on_lost(uint64_t calls, uint64_t time_ns);
  void finish(uint64_t end_ns);
  const Omissions& omissions() const { return omissions_; }

 private:
  struct Followed {
    Exchange exchange;
    uint64_t losses = 0;  // as of its latest bytes
    size_t kept_bytes = 0;
  };

  void on_data(const Connection& row, const SocketUse& use, const Transfer& transfer) override;
  void on_hang_up(const Connection& row, int error, uint64_t time_ns) override;
  void on_eviction(const Connection& row, uint64_t now_ns) override;
  void on_request(const Request& request, bool is_client) override;
  void on_unpaired(uint64_t requests) override { omissions_.unpaired += requests; }
  void on_uncaptured() override { ++omissions_.uncaptured; }

  void note_loss(uint64_t time_ns);
  Followed& follow(const Connection& row, const Socket& socket);
  Followed* resume(const Connection& row);
  void add_buffers(Exchange& exchange, Chunk chunk, const Transfer& transfer, bool is_datagram);
  void weigh(Followed& followed);
  void make_room(uint64_t now_ns);
  void conclude(const Connection& row, uint64_t now_ns);
  void report_connect(const Connection& row, uint64_t now_ns);

  Visitor visit_;
  ConnectionTracker tracker_{this};
  std::unordered_map<const Connection*, std::unique_ptr<Followed>>
      followed_;                         // null once concluded
  const Connection* current_ = nullptr;  // whose exchange is at work
  size_t kept_bytes_ = 0;
  uint64_t made_room_ns_ = 0;
  std::map<const FleetNode*, uint32_t> loss_marks_;
  int64_t untold_losses_ = 0;  // calls that the marks have shown, but not yet on_lost()
  uint64_t losses_ = 0;
  uint64_t last_loss_ns_ = 0;
  Omissions omissions_;
  std::string joined_;
};

}  // namespace pfx
