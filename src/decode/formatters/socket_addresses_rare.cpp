#include "described/socket_addresses_rare.hpp"

#include "described/sockets.hpp"
#include "pfx/decode/network.hpp"
#include "pfx/decode/short_text.hpp"

namespace pfx::format {
namespace {

// Six characters padded with spaces, and a station number. Each is shifted up by one bit.
class CallSign {
 public:
  static constexpr size_t size = 7;

  explicit CallSign(Bytes bytes) : bytes_(load<std::array<uint8_t, size>>(bytes)) {
    std::ranges::transform(std::span(bytes_).first(letters_.size()), letters_.begin(),
                           [](uint8_t byte) { return static_cast<char>(byte >> 1); });
  }

  bool is_well_formed() const {
    const auto is_allowed = [](char c) { return (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9'); };
    return std::ranges::all_of(name(), is_allowed) && bytes_.back() >> 5 == 0 &&
           std::ranges::none_of(bytes_, [](uint8_t byte) { return byte & 1; }) &&
           (!name().empty() || station() == 0);
  }
  bool fits_in_a_comment() const {
    return std::ranges::all_of(name(),
                               [](char c) { return c >= ' ' && c <= '~' && c != '*' && c != '/'; });
  }
  ShortText<> text() const {
    if (name().empty() && station() == 0) return ShortText().add("*");
    return ShortText().add(name()).add("-").add_number(station());
  }

 private:
  std::string_view name() const {
    const std::string_view padded(letters_.data(), letters_.size());
    return padded.substr(0, padded.find_last_not_of(' ') + 1);
  }
  unsigned station() const { return bytes_.back() >> 1 & 0xf; }

  std::array<uint8_t, size> bytes_;
  std::array<char, size - 1> letters_{};
};

template <typename Print>
void print_in_bluetooth_order(Walker& walker, Print&& print_number) {
  walker.begin(Compound::macro, "htobs");
  walker.item("number", Label::hidden);
  print_number();
  walker.end();
}

// A number without a name counts from the start of its range; 0 if it lies in none.
void print_bluetooth_number(Walker& walker, const TypeId& names, uint64_t number,
                            uint64_t range_start) {
  print_in_bluetooth_order(walker, [&] {
    ValueSink& sink = walker.sink();
    if (!range_start || !walker.name_of(names, number).empty() || !walker.takes_text()) {
      return walker.print(names, number);
    }
    const ConstantStyle style = sink.constant_style();
    if (style != ConstantStyle::abbrev) sink.integer(number, Radix::hex);
    if (style == ConstantStyle::raw) return;
    if (style == ConstantStyle::verbose) sink.phrase(" /* ");
    walker.print(names, range_start);
    sink.phrase(ShortText().add("+").add_number(number - range_start).view());
    if (style == ConstantStyle::verbose) sink.phrase(" */");
  });
}

}  // namespace

void numbered(Walker& walker, const Subject& subject) {
  print_with_number(walker, type::private_name, subject.parameters[0] << 32 | subject.number);
}

// Even -X raw leaves its name.
void ax25_protocol(Walker& walker, const Subject& subject) {
  const ConstantStyle style = walker.sink().constant_style();
  walker.sink().set_constant_style(ConstantStyle::verbose);
  walker.print(type::ax25_protocol, subject.number);
  walker.sink().set_constant_style(style);
}

void call_sign(Walker& walker, const Subject& subject) {
  const CallSign sign(subject.bytes);
  const ConstantStyle style = walker.sink().constant_style();
  if (sign.is_well_formed() && style == ConstantStyle::abbrev) {
    return walker.print_words(sign.text().view());
  }
  walker.begin(Compound::structure);
  walker.item("ax25_call");
  print_hex(walker, subject.from(0, CallSign::size).bytes, SIZE_MAX);
  walker.end();
  const bool is_explained =
      sign.is_well_formed() ? style != ConstantStyle::raw : sign.fits_in_a_comment();
  // Other outputs take a comment's text as it is, which could hold a quote.
  if (is_explained && walker.takes_text()) walker.sink().comment(sign.text().view());
}

// The station alone, or with the relays on the way to it.
void ax25_station(Walker& walker, const Subject& subject) {
  const Value address = walker.memory(subject.address, subject.parameters[0], subject.phase);
  const auto stated = static_cast<int32_t>(walker.get(field::sockaddr_ax25_sax25_ndigis, address));
  const Value relays = address.from(walker.size_of(type::sockaddr_ax25));
  if (stated == 0 && relays.bytes.empty())
    return walker.print_members(type::sockaddr_ax25, address);

  walker.item("fsa_ax25");
  walker.print(type::sockaddr_ax25, address);
  const size_t wanted = std::min<size_t>(std::max(stated, 0), constant::ax25_max_digis);
  const size_t present =
      std::min<size_t>(relays.bytes.size() / CallSign::size, constant::ax25_max_digis);
  if (wanted != 0) {
    walker.item("fsa_digipeater");
    walker.begin(Compound::array);
    for (size_t index = 0; index < std::min(wanted, present); ++index) {
      walker.item();
      call_sign(walker, {relays.from(index * CallSign::size)});
    }
    if (wanted > present) walker.sink().omitted();
    walker.end();
  }
  if (relays.bytes.size() > present * CallSign::size) walker.sink().omitted();
}

void bluetooth_device(Walker& walker, const Subject& subject) {
  print_in_bluetooth_order(walker, [&] { walker.sink().integer(subject.number, Radix::decimal); });
}

void bluetooth_service(Walker& walker, const Subject& subject) {
  const uint64_t number = subject.number;
  const bool is_low_energy =
      number > constant::l2cap_psm_le_dyn_start && number < constant::l2cap_psm_le_dyn_end;
  const uint64_t start = number > constant::l2cap_psm_dyn_start ? constant::l2cap_psm_dyn_start
                         : is_low_energy                        ? constant::l2cap_psm_le_dyn_start
                                                                : 0;
  print_bluetooth_number(walker, type::bluetooth_service, number, start);
}

void bluetooth_channel(Walker& walker, const Subject& subject) {
  const uint64_t start = constant::l2cap_cid_dyn_start;
  print_bluetooth_number(walker, type::bluetooth_channel, subject.number,
                         subject.number > start ? start : 0);
}

}  // namespace pfx::format
