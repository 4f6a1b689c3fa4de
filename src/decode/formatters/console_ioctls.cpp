// Characters, key actions and tones, as the consoles' ioctls take them.
#include "described/console_ioctls.hpp"

#include "pfx/decode/comments.hpp"

namespace pfx::format {
namespace {

constexpr uint64_t speaker_ticks_per_second = 1'193'182;

// As C would write it: 'a', '\n', '\x7f'.
void add_character(ShortText<>& text, uint8_t byte) {
  constexpr std::string_view special = "\t\n\v\f\r'\\", escapes = "tnvfr'\\";
  const auto letter = static_cast<char>(byte);
  text.add("'");
  if (const size_t index = special.find(letter); index != special.npos) {
    text.add("\\").add(escapes.substr(index, 1));
  } else if (byte < ' ' || byte > '~') {
    text.add("\\x").add_number(byte, 16, 2);
  } else {
    text.add({&letter, 1});
  }
  text.add("'");
}

// Text for a person to read, which -X raw and the other outputs leave out.
void explain(Walker& walker, const ShortText<>& text) {
  if (walker.takes_text() && walker.sink().constant_style() != ConstantStyle::raw) {
    walker.sink().comment(text.view());
  }
}

}  // namespace

void character(Walker& walker, const Subject& subject) {
  ShortText text;
  add_character(text, static_cast<uint8_t>(subject.number));
  if (!walker.sink().phrase(text.view())) walker.sink().integer(subject.number, Radix::decimal);
}

// A table that claims more entries than it can hold ends with "...".
void accents(Walker& walker, const Subject& subject) {
  constexpr uint64_t capacity = 256;
  const auto [count, is_unicode, unused] = subject.parameters;
  const TypeId& type = is_unicode ? type::unicode_accent : type::accent;
  const size_t size = walker.size_of(type);
  walker.begin(Compound::array);
  for (uint64_t index = 0; index < count; ++index) {
    const Value entry = subject.from(index * size, size);
    if (index == std::min(capacity, walker.element_limit()) || entry.bytes.size() < size) {
      walker.omit_from(entry.address, index < capacity ? size : 0, entry.phase);
      break;
    }
    walker.item();
    walker.print(type, entry);
  }
  walker.end();
}

// 0xb61 /* K(KT_LETTER, 'a') */
void key_value(Walker& walker, const Subject& subject) {
  const std::string_view name = walker.name_of(type::key_action, subject.number);
  if (!name.empty()) return print_commented(walker, subject.number, name, "");
  const uint64_t kind = subject.number >> 8;
  const std::string_view kind_name = walker.name_of(type::key_action_type, kind);
  ShortText text;
  text.add("K(").add(kind_name);
  if (kind_name.empty()) text.add_hex(kind);
  text.add(", ");
  if (kind == constant::kt_latin || kind == constant::kt_meta || kind == constant::kt_letter ||
      kind == constant::kt_dead2) {
    add_character(text, static_cast<uint8_t>(subject.number));
  } else {
    text.add_hex(subject.number & 0xff);
  }
  walker.sink().integer(subject.number, Radix::hex);
  explain(walker, text.add(")"));
}

void function_key(Walker& walker, const Subject& subject) {
  ShortText text;
  text.add("KVAL(").add(walker.name_of(type::key_action, constant::kt_fn << 8 | subject.number));
  walker.sink().constant({subject.number, text.add(")").view()});
}

void direct_glyph(Walker& walker, const Subject& subject) {
  ShortText text;
  if ((subject.number & ~constant::uni_direct_mask) == constant::uni_direct_base) {
    text.add("UNI_DIRECT_BASE+").add_hex(subject.number & constant::uni_direct_mask);
  }
  walker.sink().constant({subject.number, text.view()});
}

void sound_period(Walker& walker, const Subject& subject) {
  const uint64_t hertz = subject.number ? speaker_ticks_per_second / subject.number : 0;
  ShortText text;
  walker.sink().integer(subject.number, Radix::decimal);
  explain(walker, hertz ? text.add_number(hertz).add(" Hz") : text.add("off"));
}

// Milliseconds above, and the period below.
void tone(Walker& walker, const Subject& subject) {
  const uint64_t duration = subject.number >> 16, period = subject.number & 0xffff;
  ShortText text;
  const bool is_split = duration && walker.sink().phrase(ShortText().add_number(duration).view());
  if (is_split) walker.sink().phrase("<<16|");
  walker.sink().integer(is_split ? period : subject.number, Radix::decimal);
  if (!duration || !period) return explain(walker, text.add("off"));
  text.add_number(speaker_ticks_per_second / period).add(" Hz, ");
  explain(walker, text.add_number(duration).add(" ms"));
}

}  // namespace pfx::format
