#include "pfx/requests/protocol.hpp"

namespace pfx {

ProtocolKind dns_kind(bool has_datagrams);
ProtocolKind http_kind();
ProtocolKind http2_kind();
ProtocolKind mysql_kind();
ProtocolKind postgresql_kind();
ProtocolKind proxy_header_kind();
ProtocolKind redis_kind();
ProtocolKind tls_kind();

// The first that recognises a client's bytes has them, so the least strict come last.
std::span<const ProtocolKind> protocol_kinds() {
  static const ProtocolKind table[] = {http_kind(),     tls_kind(),          postgresql_kind(),
                                       redis_kind(),    proxy_header_kind(), dns_kind(true),
                                       dns_kind(false), mysql_kind(),        http2_kind()};
  return table;
}

}  // namespace pfx
