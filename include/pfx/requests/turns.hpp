#pragma once

#include "pfx/requests/protocol.hpp"

namespace pfx {

// For bytes that cannot be read: what the client says is a request, and all that the server says
// before the client speaks again is its reply.
class Turns : public Protocol {
 public:
  uint64_t read_client(const Unread& unread, RequestQueue& queue) override;
  uint64_t read_server(const Unread& unread, RequestQueue& queue) override;

 protected:
  virtual void ask(RequestQueue& queue);
  static void end_answered(RequestQueue& queue);

 private:
  uint64_t last_spoke_ns_ = 0;
};

}  // namespace pfx
