#include "described/netlink_diag.hpp"

#include "described/bpf_filters.hpp"
#include "described/netlink_diag_layers.hpp"
#include "described/socket_addresses.hpp"
#include "pfx/decode/bit_fields.hpp"
#include "pfx/decode/netlink.hpp"
#include "pfx/decode/short_text.hpp"

namespace pfx {

void print_diag_payload(Walker& walker, uint16_t message_type, bool is_request,
                        const Stated& payload) {
  if (payload.length == 1) return print_unknown_payload(walker, payload);
  const Selector selector{message_type, is_request, load<uint8_t>(payload.place.bytes)};
  print_payload(walker, {type::diag_header, type::diag_family_field, type::diag_attributes},
                selector, payload);
}

namespace format {

void socket_id(Walker& walker, const Subject& subject) {
  const auto print_address = [&](std::string_view name, const FieldId& field) {
    print_address_member(walker, name, subject.parameters[0],
                         walker.place_of(field, subject).bytes);
  };
  walker.begin(Compound::structure);
  walker.print(field::inet_diag_sockid_idiag_sport, subject);
  walker.print(field::inet_diag_sockid_idiag_dport, subject);
  print_address("idiag_src", field::inet_diag_sockid_idiag_src);
  print_address("idiag_dst", field::inet_diag_sockid_idiag_dst);
  walker.print(field::inet_diag_sockid_idiag_if, subject);
  walker.print(field::inet_diag_sockid_idiag_cookie, subject);
  walker.end();
}

// The first operation, then its operand as a further item of the attribute's array.
void socket_selection(Walker& walker, const Subject& subject) {
  walker.print(type::inet_diag_bc_op, subject.from(0));
  const Stated operand = stated_value(subject).from(walker.size_of(type::inet_diag_bc_op));
  if (operand.length == 0) return;
  walker.item();
  print_case(walker, type::filter_operand, {.kind = load<uint8_t>(subject.bytes)}, operand);
}

void host_condition(Walker& walker, const Subject& subject) {
  walker.begin(Compound::structure);
  walker.print_members(type::inet_diag_hostcond, subject.from(0));
  print_trailing_address(walker, "addr", load<uint8_t>(subject.bytes),
                         stated_value(subject).from(walker.size_of(type::inet_diag_hostcond)));
  walker.end();
}

void socket_memory_uses(Walker& walker, const Subject& subject) {
  print_indexed<uint32_t>(walker, stated_value(subject), type::socket_memory);
}

void shut_directions(Walker& walker, const Subject& subject) {
  print_with_number(walker, type::shut_directions, subject.number);
}

void smc_refusal(Walker& walker, const Subject& subject) {
  print_with_number(walker, type::smc_refusal, subject.number);
}

// Bytes after the bit fields are an item of their own.
void inet_switches(Walker& walker, const Subject& subject) {
  static constexpr std::array<std::string_view, 11> names{
      "recverr",         "is_icsk",      "freebind",
      "hdrincl",         "mc_loop",      "transparent",
      "mc_all",          "nodefrag",     "bind_address_no_port",
      "recverr_rfc4884", "defer_connect"};
  walker.begin(Compound::structure);
  const uint64_t bits = print_switches(walker, names, load<uint16_t>(subject.bytes));
  if (bits || walker.verbose()) {
    walker.item("unused");
    walker.sink().integer(bits, Radix::hex);
    walker.sink().comment("bits 3..8");
  }
  walker.end();

  const Stated stated = stated_value(subject).from(sizeof(uint16_t));
  const Bytes rest = stated.place.bytes;
  if (stated.can_read(stated.length) && all_zero(rest)) return;
  walker.item();
  if (!stated.can_read(stated.length)) return walker.print_words("???");
  ShortText range;
  walker.sink().phrase(
      range.add("/* bytes 2..").add_number(subject.bytes.size() - 1).add(" */ ").view());
  print_hex(walker, rest, walker.string_limit());
}

void socket_program(Walker& walker, const Subject& subject) {
  if (!walker.verbose()) return walker.sink().address(subject.address);
  walker.begin(Compound::array);
  for (Stated rest = stated_value(subject); rest.length >= 8; rest = rest.from(8)) {
    if (!rest.can_read(8)) {
      print_unreadable_rest(walker, rest);
      break;
    }
    walker.item();
    walker.print(type::socket_instruction, rest.place.leading_number());
  }
  walker.end();
}

}  // namespace format
}  // namespace pfx
