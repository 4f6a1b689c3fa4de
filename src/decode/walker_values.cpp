// The walker's inner half: one value of each kind of type.
#include <algorithm>
#include <utility>

#include "pfx/decode/short_text.hpp"
#include "pfx/decode/walker.hpp"

namespace pfx {

using namespace schema;

namespace {

constexpr unsigned max_formatter_nesting = 12;

// A field is as wide as its struct makes it; other values, as their type does.
unsigned width_of(const Node& type, const Value& value) {
  return value.width ? value.width : type.width;
}

inline uint64_t number_of(const Node& type, const Value& value) {
  const uint64_t raw = value.in_memory ? value.leading_number() : value.number;
  return zero_extend(raw, width_of(type, value));
}

bool is_data(const Node& type) {
  return type.kind == Kind::text && view::Text(type).text_kind() == TextKind::data;
}

Bytes text_bytes(std::string_view text) { return std::as_bytes(std::span(text)); }

}  // namespace

// Every case ends in a call, so this needs no frame of its own.
void Walker::walk_value(const Node& type, const Value& value) {
  if (type.kind == Kind::pointer) return walk_pointer(type, value);
  const bool inlined = std::exchange(inline_next_, false);
  switch (type.kind) {
    case Kind::text:
      return walk_text(type, value);
    case Kind::array:
      return walk_array(type, value);
    case Kind::structure:
      return walk_struct(type, value, !inlined);
    case Kind::formatter:
      return walk_formatter(type, value);
    case Kind::flags:
      return walk_flags(type, number_of(type, value));
    default:
      return walk_other_value(type, value);
  }
}

[[gnu::noinline]] void Walker::walk_other_value(const Node& type, const Value& value) {
  const uint64_t number = number_of(type, value);
  switch (type.kind) {
    case Kind::integer:
    case Kind::address:
    case Kind::descriptor:
    case Kind::process_id:
      return walk_number(type, number, width_of(type, value), value.phase);
    case Kind::enumeration:
      return walk_enumeration(type, number, width_of(type, value), value);
    case Kind::braces:
      begin(Compound::structure);
      walk_members(view::Braces(type).members());
      return end();
    case Kind::macro: {
      const view::Macro macro = type;
      const uint64_t outer = std::exchange(own_value_, number);
      const auto print_call = [&] {
        begin(Compound::macro, text_of(macro.name()));
        walk_members(macro.members());
        end();
      };
      macro.has(Flag::whole)
          ? print_call()
          : print_expandable([&] { sink_->integer(number, macro.radix()); }, print_call);
      own_value_ = outer;
      return;
    }
    case Kind::literal:
      if (type.has(Flag::inlined)) return sink_->comment(text_of(view::Literal(type).words()));
      return print_words(text_of(view::Literal(type).words()));
    case Kind::then: {
      followed_ = true;
      walk_value(resolve(view::Then(type).at_entry()), value);
      if (!followed_) return;
      begin_exit();
      const Node& after = resolve(view::Then(type).at_exit());
      const bool always =
          after.kind == Kind::pointer && view::Pointer(after).direction() == Direction::after;
      if ((failed() && !always) || after.kind == Kind::none || number == 0) return;
      if (always && memory(number, 1, Phase::entry).bytes.empty()) return;
      sink_->changed();
      return walk_value(after, value);
    }
    case Kind::sharing: {
      const uint64_t outer = std::exchange(budget_, evaluate(view::Sharing(type).total_length()));
      walk_value(resolve(view::Sharing(type).type()), value);
      budget_ = outer;
      return;
    }
    default:
      return sink_->integer(number, Radix::hex);
  }
}

void Walker::print_words(std::string_view words) {
  if (!sink_->phrase(words)) sink_->string(text_bytes(words), false, StringStyle::data);
}

void Walker::omit_from(uint64_t address, uint64_t size, Phase phase) {
  sink_->omitted();
  if (is_unreadable(address, size, phase)) sink_->comment(ShortText().add_hex(address).view());
}

void Walker::walk_formatter(view::Formatter formatter, const Value& value) {
  if (nesting_ == max_formatter_nesting || depth_ + 3 > max_depth) return print_words("...");
  Subject subject{value};
  subject.width = static_cast<uint8_t>(width_of(formatter.node, value));
  subject.number = number_of(formatter.node, value);
  for (unsigned index = 0; index < formatter.parameter_count(); ++index) {
    subject.parameters[index] = evaluate(links[formatter.first_parameter() + index]);
  }
  if (budget_ != UINT64_MAX && is_data(nodes[formatter.shape()])) budget_ -= value.bytes.size();
  ++nesting_;
  run_formatter(formatter.index(), *this, subject);
  --nesting_;
}

void Walker::walk_pointer(view::Pointer pointer, const Value& value) {
  const bool inlined = std::exchange(inline_next_, false);
  const uint64_t address = number_of(pointer.node, value);
  const auto direction = pointer.direction();
  const bool written = direction == Direction::out || direction == Direction::after;
  if (written) begin_exit();
  const Phase phase = written ? Phase::exit : value.phase;
  const Phase outer = std::exchange(phase_, phase);
  const Node& target = resolve(pointer.target());
  const bool wanted = style_.dereference || target.kind == Kind::text || is_empty_array(target);

  Value place;
  const bool is_stale = direction == Direction::out && failed() &&
                        (target.holds & holds_result || !is_empty_array(target));
  const bool followed = address && wanted && !is_stale && fetch(target, address, phase, place);
  if (!followed) {
    if (!inlined) sink_->address(address);
    // A null buffer takes its part of a shared length too, as it does in the plan.
    if (address == 0 && budget_ != UINT64_MAX && is_data(target) && view::Text(target).length())
      budget_ -= std::min(budget_, evaluate(view::Text(target).length()));
  } else if (!pointer.has(Flag::boxed)) {
    inline_next_ = inlined;
    walk_value(target, place);
  } else {
    begin(Compound::pointee);
    item();
    if (direction == Direction::inout) {
      walk_changed(target, place, memory(address, place.bytes.size(), Phase::exit));
    } else {
      walk_value(target, place);
    }
    end();
  }
  followed_ = followed;
  phase_ = outer;
}

bool Walker::is_empty_array(const Node& type) {
  const NodeId count = type.kind == Kind::array ? view::Array(type).count() : 0;
  return count && evaluate(count) == 0;
}

// Finds what a pointer leads to. Strings, buffers and arrays judge for themselves whether enough of
// them was captured, unless a formatter is to be given them.
[[gnu::always_inline]] inline bool Walker::fetch(const Node& target, uint64_t address, Phase phase,
                                                 Value& place) {
  const Node* shape = &target;
  bool formatted = false;
  while (shape->kind == Kind::formatter || shape->kind == Kind::sharing) {
    const bool is_formatter = shape->kind == Kind::formatter;
    formatted |= is_formatter;
    shape = &resolve(is_formatter ? view::Formatter(*shape).shape() : view::Sharing(*shape).type());
  }
  uint64_t size = 0;
  uint64_t needed = 0;
  if (shape->kind == Kind::text) {
    const view::Text text = *shape;
    size = text.length() ? evaluate(text.length()) : UINT64_MAX;
    if (formatted && is_data(*shape)) size = std::min(size, budget_);
    if (formatted && size) needed = text.text_kind() == TextKind::blob ? size : 1;
    needed = std::min<uint64_t>(needed, max_array_bytes);
    // Asking for no more than a plan copies ends the search at the right item.
    if (!formatted && !data_ && text.length() && text.text_kind() < TextKind::zbytes) {
      size = std::min<uint64_t>(size, string_limit_);
    }
  } else if (shape->kind == Kind::array) {
    const view::Array array = *shape;
    const uint64_t count = array.count() ? evaluate(array.count()) : UINT64_MAX;
    if (array.count() && count > ~address / array.stride()) return false;  // it would wrap around
    size = std::min<uint64_t>(count, UINT32_MAX) * array.stride();
    needed = count ? array.stride() : 0;
  } else if (shape->kind == Kind::structure && view::Structure(*shape).stated_size()) {
    const view::Structure structure = *shape;
    size = std::min<uint64_t>(evaluate(structure.stated_size()), max_struct_bytes);
    needed = std::min<uint64_t>(size, structure.size());
  } else if (shape->kind == Kind::none) {
    return false;
  } else {
    size = needed = fixed_size(*shape);
  }
  place = memory(address, size, phase);
  // Thousands of pointers can lead to one captured buffer, and would make a line of gigabytes.
  constexpr uint64_t most_text_bytes = 64 << 20;
  if (shape->kind == Kind::text) {
    const bool is_string = !view::Text(*shape).length();
    text_bytes_ += is_string ? until_nul(place.bytes).size() : place.bytes.size();
    if (text_bytes_ > most_text_bytes) return false;
  }
  return place.bytes.size() >= needed;
}

void Walker::print_buffer(const Value& place, uint64_t length, StringStyle style) {
  const uint64_t shown = std::min<uint64_t>(length, string_limit_);
  if (place.bytes.size() < shown) return sink_->address(place.address);
  sink_->string(place.bytes.first(shown), shown < length, style);
}

void Walker::walk_text(view::Text text, const Value& place) {
  const bool in_field = place.width != 0;
  const auto kind = text.text_kind();
  uint64_t length = text.length() ? evaluate(text.length()) : UINT64_MAX;
  if (in_field) length = std::min<uint64_t>(length, place.bytes.size());
  if (kind <= TextKind::data) {
    length = std::min(length, budget_);
    if (budget_ != UINT64_MAX) budget_ -= length;
    if ((data_ || role_sink_) && kind == TextKind::data) {
      const DataBuffer buffer{
          place.phase == Phase::exit ? DataDirection::read : DataDirection::written,
          static_cast<int>(call_.args[0]),
          place.from(0, length).bytes,
          length,
          vector_index_,
          message_index_,
          vector_count_};
      data_ ? (*data_)(buffer) : role_sink_->data_buffer(buffer);
    }
  }
  const bool whole = (in_field && !text.has(Flag::cut)) || text.has(Flag::whole);
  const Bytes bytes = place.from(0, length).bytes;

  if (kind == TextKind::string || kind == TextKind::path) {
    const uint64_t limit = whole                    ? max_array_bytes
                           : kind == TextKind::path ? path_bytes - 1
                                                    : string_limit_;
    const size_t end = until_nul(bytes).size();
    const bool has_nul = end < bytes.size();
    if (!has_nul && end != length && end <= limit && !in_field) {
      return sink_->address(place.address);
    }
    // As in strace, text that lacks the NUL that it should hold gives up its last byte to show
    // that.
    const bool lacks_nul = !has_nul && ((in_field && end) || text.has(Flag::ended));
    const size_t shown = std::min<uint64_t>(end - (lacks_nul && end), limit);
    const bool is_cut = shown < end || lacks_nul || (!has_nul && end && text.has(Flag::marked));
    return sink_->string(bytes.first(shown), is_cut,
                         kind == TextKind::path ? StringStyle::text : StringStyle::data);
  }
  // strace reads one byte more than it shows.
  if (kind != TextKind::data && !whole && length > string_limit_ &&
      is_unreadable(place.address + string_limit_, 1, place.phase)) {
    return sink_->address(place.address);
  }
  if (kind == TextKind::zbytes) {
    // As in strace, a NUL in the last place shown ends the text, even if -s cut it there.
    const uint64_t shown = whole ? length : std::min<uint64_t>(length, string_limit_);
    if (shown && bytes.size() >= shown && bytes[shown - 1] == std::byte{0}) length = shown - 1;
  }
  const StringStyle style = kind == TextKind::hexbytes ? StringStyle::hex : StringStyle::data;
  if (!whole) return print_buffer(place, length, style);
  if (bytes.empty() && length) return sink_->address(place.address);
  sink_->string(place.from(0, length).bytes, bytes.size() < length, style);
}

void Walker::walk_array(view::Array array, const Value& place) {
  const bool in_field = place.width != 0;
  const size_t size = array.stride();
  const uint64_t captured = place.bytes.size() / size;
  uint64_t count = array.count() ? evaluate(array.count()) : UINT64_MAX;
  if (in_field) count = std::min(count, captured);
  const bool whole = (in_field && !array.has(Flag::cut)) || is_shown_whole(array);
  const uint64_t limit =
      std::min<uint64_t>(whole ? UINT64_MAX : element_limit(), element_cap(array));

  const int outer_index = vector_index_;
  message_index_ = outer_index;
  begin(Compound::array);
  for (uint64_t index = 0; index < count; ++index) {
    const Value element = place.from(index * size, size);
    const uint64_t number = element.leading_number();
    if (array.has(Flag::null_terminated) && index < captured && number == 0) break;
    if (index >= limit) {
      omit_from(element.address, in_field ? 0 : size, place.phase);
      break;
    }
    if (index >= captured) {
      sink_->omitted();
      sink_->comment(ShortText().add_hex(element.address).view());
      break;
    }
    vector_index_ = static_cast<int>(index);
    vector_count_ = count;
    own_value_ = number;
    item();
    walk_value(resolve(array.element()), element);
  }
  end();
  vector_index_ = outer_index;
  message_index_ = -1;
}

void Walker::walk_enumeration(view::Enumeration enumeration, uint64_t number, unsigned width,
                              const Value& value) {
  const Entry* const entry = find_entry(enumeration.entries(), number, width);
  if (!entry && enumeration.otherwise()) {
    own_value_ = number;
    Value narrowed{number, static_cast<uint8_t>(width), value.phase};
    return walk_value(resolve(enumeration.otherwise()), narrowed);
  }
  if (entry) note_effects(*entry);
  const auto radix = enumeration.radix();
  sink_->constant({radix == Radix::signed_decimal ? sign_extend(number, width) : number,
                   entry ? text_of(entry->name) : "", radix, text_of(enumeration.hint())});
}

void Walker::walk_flags(view::Flags flags, uint64_t number) {
  // Every part but a few takes a bit. Constructing all of them would cost more than the rest.
  constexpr size_t max_parts = 72;
  union Parts {
    Parts() {}
    FlagPart all[max_parts];
  } parts;
  size_t count = 0;
  ShortText made_names;
  Radix radix = flags.radix();
  bool starts_number = true;
  const auto add = [&](std::string_view name, uint64_t bits, std::string_view hint = {}) {
    if (count == max_parts) return;
    parts.all[count++] = {name, bits, std::exchange(starts_number, false), radix, hint};
  };
  const auto made_since = [&](size_t start) { return made_names.view().substr(start); };

  const auto all = entries_of(flags.entries());
  uint64_t rest = number;
  const auto add_unknown = [&](uint64_t bits) {
    if (bits) add({}, bits, starts_number ? text_of(flags.hint()) : "");
    rest &= ~bits;
  };
  const Entry* const plain_from =
      all.data() + view::Entries(nodes[flags.entries()]).first_without_node();
  for (const Entry& entry : all) {
    if (rest == 0 && count != 0 && &entry >= plain_from) break;
    if (entry.node == 0) {
      if (entry.value & ~rest || (entry.value == 0 && (number || count))) continue;
      add(text_of(entry.name), entry.value);
      note_effects(entry);
      rest &= ~entry.value;
      continue;
    }
    const Node& part = nodes[entry.node];
    const uint64_t bits = rest & entry.value;
    const size_t start = made_names.size();
    rest &= ~bits;
    if (part.kind == Kind::new_number) {
      starts_number = true;
    } else if (part.kind == Kind::unknown_bits) {
      uint64_t later = 0;
      for (const Entry& other : all.subspan(&entry - all.data())) later |= other.value;
      add_unknown(rest & ~later);
    } else if (part.kind == Kind::shifted_bits) {
      if (bits)
        made_names.add_number(bits >> view::ShiftedBits(part).shift())
            .add("<<")
            .add(text_of(entry.name));
      if (bits) add(made_since(start), bits);
    } else if (part.kind == Kind::enumeration) {
      const view::Enumeration field = part;
      const Entry* const named = find_entry(field.entries(), bits, 8);
      if (named) note_effects(*named);
      if (starts_number && count) radix = field.radix();
      if (named || bits) add(named ? text_of(named->name) : "", bits, text_of(field.hint()));
    } else {
      const Radix own_radix = view::Integer(part).radix();
      if (starts_number) radix = own_radix;
      if (own_radix == Radix::octal) made_names.add("0").add_number(bits, 8, 2);
      if (own_radix == Radix::hex) made_names.add_hex(bits);
      if (made_names.size() == start) made_names.add_number(bits);
      add(made_since(start), bits);
    }
  }
  radix = flags.radix();
  add_unknown(rest);
  sink_->flags({number, {parts.all, count}});
}

}  // namespace pfx
