// DNS, in datagrams or on a stream, where each message follows its length.
#include <arpa/nameser.h>
#include <fmt/core.h>
#include <resolv.h>

#include <algorithm>
#include <array>
#include <optional>

#include "pfx/base/words.hpp"
#include "pfx/requests/protocol.hpp"

namespace pfx {
namespace {

class Dns final : public Protocol {
 public:
  explicit Dns(bool has_datagrams) : prefix_bytes_(has_datagrams ? 0 : 2) {}

  static bool is_query(std::string_view message) {
    constexpr uint32_t recursion_and_dnssec = 0x0130;
    return (big_endian(message, 2, 2) & ~recursion_and_dnssec) == 0 &&
           big_endian(message, 6, 2) == 0 && big_endian(message, 8, 2) <= 1 &&
           big_endian(message, 10, 2) <= 2 && question_of(message);
  }
  static bool is_query_on_stream(std::string_view start) {
    return is_query(text_after(start, 2).substr(0, big_endian(start, 0, 2)));
  }

  uint64_t read_client(const Unread& unread, RequestQueue& queue) override {
    const std::optional<std::string_view> message = message_of(unread);
    if (!message) return incomplete;
    const std::optional<std::string> question = question_of(*message);
    if (!question || byte_at(*message, 2) & is_response) return length_of(unread);
    Request* const earlier = queue.find(id_of(*message));
    if (earlier && equal_ignoring_case(earlier->wording.text, *question)) {
      ++earlier->tries;
      earlier->last_try_ns = queue.message_ns();
      return length_of(unread);
    }
    // Two questions that wait under one id are told apart by their text.
    queue.ask({*question, *question}, earlier ? tag_of(*message, *question) : id_of(*message));
    return length_of(unread);
  }

  uint64_t read_server(const Unread& unread, RequestQueue& queue) override {
    const std::optional<std::string_view> message = message_of(unread);
    if (!message) return incomplete;
    if (message->size() < NS_HFIXEDSZ || !(byte_at(*message, 2) & is_response)) return malformed;
    // A refusal need not repeat the question.
    const std::optional<std::string> question = question_of(*message);
    if (!question && big_endian(*message, 4, 2) != 0) return length_of(unread);
    Request* request = queue.find(id_of(*message));
    if (question && (!request || !equal_ignoring_case(request->wording.text, *question)))
      request = queue.find(tag_of(*message, *question));
    if (request) {
      judge(*message, *request);
      queue.end(*request);
    }
    return length_of(unread);
  }

 private:
  static constexpr uint8_t is_response = 0x80, is_truncated = 0x02;

  static uint64_t id_of(std::string_view message) { return big_endian(message, 0, 2); }
  static uint64_t tag_of(std::string_view message, const std::string& question) {
    return std::hash<std::string>{}(question) << 17 | 1 << 16 | id_of(message);
  }

  std::optional<std::string_view> message_of(const Unread& unread) const {
    if (prefix_bytes_ == 0) return unread.bytes;
    if (unread.bytes.size() < prefix_bytes_ || unread.awaits(length_of(unread)))
      return std::nullopt;
    return text_after(unread.bytes.substr(0, length_of(unread)), prefix_bytes_);
  }
  uint64_t length_of(const Unread& unread) const {
    return prefix_bytes_ == 0 ? unread.length : prefix_bytes_ + big_endian(unread.bytes, 0, 2);
  }

  // "A example.com"
  static std::optional<std::string> question_of(std::string_view message) {
    if (message.size() <= NS_HFIXEDSZ || big_endian(message, 4, 2) != 1) return std::nullopt;
    const auto* const start = reinterpret_cast<const unsigned char*>(message.data());
    std::array<char, NS_MAXDNAME> name;
    const int used =
        dn_expand(start, start + message.size(), start + NS_HFIXEDSZ, name.data(), name.size());
    const std::string_view rest = used < 0 ? "" : text_after(message, NS_HFIXEDSZ + used);
    const uint32_t network = big_endian(rest, 2, 2);
    if (rest.size() < NS_QFIXEDSZ || (network != ns_c_in && network != ns_c_chaos))
      return std::nullopt;
    return type_name(big_endian(rest, 0, 2)) + ' ' + (name[0] ? name.data() : ".");
  }

  static std::string type_name(uint32_t type) {
    using Named = std::pair<uint32_t, std::string_view>;
    static constexpr Named types[] = {
        {ns_t_a, "A"},       {ns_t_ns, "NS"},   {ns_t_cname, "CNAME"}, {ns_t_soa, "SOA"},
        {ns_t_ptr, "PTR"},   {ns_t_mx, "MX"},   {ns_t_txt, "TXT"},     {ns_t_aaaa, "AAAA"},
        {ns_t_srv, "SRV"},   {ns_t_ds, "DS"},   {ns_t_any, "ANY"},     {ns_t_dnskey, "DNSKEY"},
        {ns_t_axfr, "AXFR"}, {ns_t_caa, "CAA"}, {64, "SVCB"},          {65, "HTTPS"}};
    const auto* const found = std::ranges::find(types, type, &Named::first);
    return found != std::end(types) ? std::string(found->second) : fmt::format("TYPE{}", type);
  }

  static void judge(std::string_view reply, Request& request) {
    static constexpr std::array<std::string_view, 6> names{"",         "FORMERR", "SERVFAIL",
                                                           "NXDOMAIN", "NOTIMP",  "REFUSED"};
    const size_t code = byte_at(reply, 3) & 0xf;
    if (code != ns_r_noerror) {
      request.fail(code < names.size() ? std::string(names[code]) : fmt::format("RCODE{}", code));
    } else if (byte_at(reply, 2) & is_truncated) {
      request.status = "truncated";
    } else if (big_endian(reply, 6, 2) == 0) {
      request.status = "NODATA";
    }
  }

  size_t prefix_bytes_;
};

}  // namespace

ProtocolKind dns_kind(bool has_datagrams) {
  return {.name = "DNS",
          .make = has_datagrams ? make_protocol<Dns, true> : make_protocol<Dns, false>,
          .recognises = has_datagrams ? Dns::is_query : Dns::is_query_on_stream,
          .pairing = ProtocolKind::Pairing::by_id,
          .has_datagrams = has_datagrams};
}

}  // namespace pfx
