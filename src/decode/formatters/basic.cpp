#include "described/basic.hpp"

#include "pfx/decode/comments.hpp"
#include "pfx/decode/short_text.hpp"

namespace pfx::format {

void user_id(Walker& walker, const Subject& subject) {
  const bool unchanged = subject.signed_number() == -1;
  walker.sink().integer(unchanged ? UINT64_MAX : subject.number, Radix::signed_decimal);
}

void error_code(Walker& walker, const Subject& subject) {
  const int64_t code = subject.signed_number();
  const std::string_view name = errno_name(static_cast<int>(code < 0 ? -code : code));
  ShortText text;
  if (!name.empty()) text.add(code < 0 ? "-" : "").add(name);
  walker.sink().constant({static_cast<uint64_t>(code), text.view(), Radix::signed_decimal});
}

void file_mode(Walker& walker, const Subject& subject) {
  const uint64_t kind = subject.number & 0170000;
  const bool known = kind == 0 || !walker.name_of(type::file_type_name, kind).empty();
  if (!known || subject.number > UINT16_MAX)
    return walker.sink().integer(subject.number, Radix::octal);
  walker.print_expandable([&] { walker.sink().integer(subject.number, Radix::octal); },
                          [&] { walker.print(type::known_file_mode, subject.number); });
}

void date(Walker& walker, const Subject& subject) {
  const int64_t seconds = subject.signed_number();
  const auto [fraction, digits, unused] = subject.parameters;
  walker.sink().integer(static_cast<uint64_t>(seconds), Radix::signed_decimal);
  comment_date(walker, seconds, fraction, static_cast<unsigned>(digits));
}

// As printf's "%#016lx", whose width takes in the "0x".
void padded_hex(Walker& walker, const Subject& subject) {
  ShortText text;
  if (subject.number) text.add("0x");
  text.add_number(subject.number, 16, 2 * size_t{subject.width} - text.size());
  if (!walker.sink().phrase(text.view())) walker.sink().integer(subject.number, Radix::hex);
}

// As printf's "%#02x".
void hex_byte(Walker& walker, const Subject& subject) {
  if (subject.number || !walker.sink().phrase("00"))
    walker.sink().integer(subject.number, Radix::hex);
}

void more_fields(Walker& walker, const Subject& /*subject*/) { walker.sink().omitted(); }

}  // namespace pfx::format
