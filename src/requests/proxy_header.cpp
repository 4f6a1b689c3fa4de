// The header with which a load balancer begins a connection, in HAProxy's two formats.
#include "pfx/requests/protocol.hpp"

namespace pfx {
namespace {

class ProxyHeader final : public Protocol {
 public:
  static bool recognises(std::string_view start) {
    using namespace std::string_view_literals;
    return start.starts_with("PROXY TCP") || start.starts_with("PROXY UNKNOWN") ||
           start.starts_with("\r\n\r\n\0\r\nQUIT\n"sv);
  }

  uint64_t read_client(const Unread& unread, RequestQueue& queue) override {
    constexpr size_t binary_bytes = 16;
    const bool is_text = unread.bytes.starts_with('P');
    const size_t line_end = unread.bytes.find('\n');
    if (is_text ? line_end == std::string_view::npos : unread.bytes.size() < binary_bytes)
      return incomplete;
    queue.continue_with(RequestQueue::Sequel::another_protocol);
    return is_text ? line_end + 1 : binary_bytes + big_endian(unread.bytes, 14, 2);
  }
  uint64_t read_server(const Unread& /*unread*/, RequestQueue& /*queue*/) override {
    return malformed;
  }
};

}  // namespace

ProtocolKind proxy_header_kind() {
  return {
      .name = "PROXY", .make = make_protocol<ProxyHeader>, .recognises = ProxyHeader::recognises};
}

}  // namespace pfx
