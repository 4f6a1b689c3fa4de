// The walker's outer half: parts of a call, arguments, structs and their members.
#include <algorithm>
#include <utility>

#include "pfx/decode/null_sink.hpp"
#include "pfx/decode/short_text.hpp"
#include "pfx/decode/walker.hpp"

namespace pfx {

using namespace schema;

bool Walker::walk_arguments(NodeId arguments, CallPart part) {
  NullSink discard;
  closes_at_exit_ = part == CallPart::whole && call_.state != CallState::returned;
  if (part == CallPart::entry || closes_at_exit_) exit_sink_ = &discard;
  if (part == CallPart::exit) exit_sink_ = std::exchange(sink_, &discard);
  walk_members(arguments);
  sink_ = exit_sink_ = nullptr;
  return in_exit_;
}

void Walker::walk_result(NodeId outcome) {
  in_exit_ = in_note_ = true;
  phase_ = Phase::exit;
  own_value_ = static_cast<uint64_t>(call_.result);
  const view::Outcome chosen = choose_outcome(outcome);
  const Node& type = resolve(chosen.type());
  if (type.kind == Kind::none) return sink_->integer(own_value_, Radix::signed_decimal);
  if (is_plain_number(type)) {
    walk_number(type, zero_extend(own_value_, type.width), type.width, Phase::exit);
  } else {
    walk_value(type, Value{own_value_, 0, Phase::exit});
  }
  if (chosen.note()) walk_members(chosen.note());
  if (depth_) end();
}

void Walker::walk_data(NodeId arguments, const DataVisitor& visit) {
  data_ = &visit;
  walk_arguments(arguments, CallPart::entry);
  data_ = nullptr;
}

void Walker::change_to_exit_sink() {
  for (unsigned open = closes_at_exit_ ? std::min(depth_, max_depth) : 0; open > 0; --open) {
    sink_->end(compounds_[open - 1]);
  }
  sink_ = std::exchange(exit_sink_, nullptr);
}

void Walker::begin(Compound compound, std::string_view name) {
  compounds_[std::min(depth_++, max_depth - 1)] = compound;
  sink_->begin(compound, name);
}

void Walker::inner_item(std::string_view name, Label label) {
  if (depth_ == 0) begin(Compound::note);
  if (compounds_[std::min(depth_, max_depth) - 1] == Compound::array) name = {};
  sink_->item(name, name.empty() ? Label::hidden : label);
}

void Walker::end() { sink_->end(compounds_[std::min(--depth_, max_depth - 1)]); }

void Walker::print(const TypeId& type, const Value& value) {
  own_value_ = value.number;
  walk_value(resolve(type.nodes[abi_index()]), value);
}

void Walker::print(const FieldId& field, const Value& place) {
  Frame frame{place, place.bytes.size(), 0, true, frame_};
  frame_ = &frame;
  walk_members(field.nodes[abi_index()]);
  frame_ = frame.outer;
}

void Walker::print_members(const TypeId& structure, const Value& place) {
  own_value_ = place.number;
  const Node& node = resolve(structure.nodes[abi_index()]);
  if (node.kind == Kind::structure) walk_struct(node, place, false);
}

// Most members are a number in a register or a field, which this prints without walk_member's
// bookkeeping. Returns false, having printed nothing, for any other.
[[gnu::always_inline]] inline bool Walker::walk_plain_member(view::Member member) {
  constexpr auto harmless = static_cast<int>(Flag::labelled) | static_cast<int>(Flag::verbose);
  const Node& type = nodes[member.type()];
  if (member.node.flags & ~harmless || !is_plain_number(type) || type.has(Flag::late)) return false;
  const Node& source = nodes[member.source()];
  Value value{.width = type.width, .phase = phase_};
  if (source.kind == Kind::argument && !source.has(Flag::pair)) {
    value.number = extend(call_.args[view::Argument(source).index()], source);
  } else if (source.kind == Kind::field && source.width) {
    const view::Field field = source;
    const Frame& frame = frame_at(field.level());
    if (field.offset() + field.size() > std::min(frame.place.bytes.size(), frame.available))
      return false;
    value = {frame.place.from(field.offset(), field.size()).leading_number(), source.width,
             frame.place.phase};
  } else {
    return false;
  }
  item(text_of(member.name()), member.has(Flag::labelled) ? Label::shown : Label::hidden);
  walk_number(type, zero_extend(value.number, value.width), value.width, value.phase);
  return true;
}

void Walker::walk_members(NodeId id) {
  const Node& node = resolve(id);
  if (node.kind != Kind::block) return walk_item(node);
  for (const NodeId link : members_of(node)) {
    const Node& member = nodes[link];
    if (member.kind != Kind::member || role_sink_) {
      walk_members(link);
    } else if (!(member.flags & unseen_flags_) && !walk_plain_member(member)) {
      walk_member(member);
    }
  }
}

// For anything that a block can hold, but another block.
[[gnu::noinline]] void Walker::walk_item(const Node& node) {
  switch (node.kind) {
    case Kind::member:
      if (role_sink_ && view::Member(node).role() != Role::none) return walk_role(node);
      if (!(node.flags & unseen_flags_) && (role_sink_ || !walk_plain_member(node)))
        walk_member(node);
      break;
    case Kind::at_exit:
      return walk_at_exit(node);
    case Kind::ellipsis:
      if (!verbose()) sink_->omitted();
      break;
    case Kind::extra_bytes:
      return walk_extra_bytes();
    default:
      break;
  }
}

void Walker::walk_member(view::Member member) {
  if (member.has(Flag::late)) begin_exit();

  const Node& source = nodes[member.source()];
  Value value;
  if (source.kind == Kind::field) {
    const view::Field field = source;
    const Frame& frame = frame_at(field.level());
    if (field.offset() >= frame.available && !frame.padded) return;
    value = field_value(source, frame.place);
    if (member.has(Flag::nonzero) && all_zero(value.bytes)) return;
  } else {
    const bool whole_register = source.kind == Kind::argument && source.width == 8 && !source.flags;
    value.number =
        whole_register ? call_.args[view::Argument(source).index()] : evaluate(member.source());
    value.phase = phase_;
    if (member.has(Flag::nonzero) && value.number == 0) return;
  }

  const uint64_t outer_value = own_value_;
  if (source.kind != Kind::number) own_value_ = value.number;
  const Node& type = resolve(member.type());
  if (type.has(Flag::late)) begin_exit();
  if (type.kind == Kind::none || (in_note_ && !style_.dereference && type.holds & holds_pointer)) {
    // Not shown in this case.
  } else if (member.has(Flag::spelled)) {
    walk_spelled(member, type, value);
  } else if (member.has(Flag::inlined)) {
    inline_next_ = true;
    walk_value(type, value);
    inline_next_ = false;
  } else {
    const bool is_cut_field = value.in_memory && value.bytes.size() < view::Field(source).size();
    item(text_of(member.name()), member.has(Flag::labelled) ? Label::shown : Label::hidden);
    if (member.has(Flag::changed) && value.in_memory) {
      const auto in = [&](Phase phase) {
        Value place = memory(value.address, value.bytes.size(), phase);
        place.number = load<uint64_t>(place.bytes);
        place.width = value.width;
        return place;
      };
      walk_changed(type, in(Phase::entry), in(Phase::exit));
    } else if (type.kind == Kind::descriptor && is_cut_field) {
      // Past the stated size of a padded struct, so the program named no descriptor.
      sink_->integer(value.number, Radix::signed_decimal);
    } else if (type.kind == Kind::pointer && is_cut_field) {
      sink_->address(value.number);  // Half a pointer is not followed.
    } else {
      walk_value(type, value);
    }
  }
  own_value_ = outer_value;
}

// Even a hidden member is walked, since it may be there only for its role.
void Walker::walk_role(view::Member member) {
  role_sink_->begin_role(member.role(), evaluate(member.source()));
  walk_member(member);
  role_sink_->end_role();
}

void Walker::walk_spelled(view::Member member, const Node& type, const Value& value) {
  const ConstantStyle style = sink_->constant_style();
  if (style == ConstantStyle::raw) return;
  item(text_of(member.name()), member.has(Flag::labelled) ? Label::shown : Label::hidden);
  sink_->set_constant_style(ConstantStyle::abbrev);
  walk_value(type, value);
  sink_->set_constant_style(style);
}

void Walker::walk_changed(const Node& type, const Value& before, const Value& after) {
  walk_value(type, before);
  if (failed() || after.bytes.size() != before.bytes.size()) return;
  if (std::ranges::equal(before.bytes, after.bytes)) return;
  sink_->changed();
  walk_value(type, after);
}

void Walker::walk_at_exit(view::AtExit marker) {
  begin_exit();
  if (!frame_) return walk_members(marker.members());
  const Value before = frame_->place;
  const Value after = memory(before.address, before.bytes.size(), Phase::exit);
  if (failed() || after.bytes.size() < before.bytes.size()) return;
  const Phase outer = std::exchange(phase_, Phase::exit);
  frame_->place = after;
  walk_members(marker.members());
  frame_->place = before;
  phase_ = outer;
}

void Walker::walk_extra_bytes() {
  if (!frame_ || frame_->available <= frame_->known) return;
  const Value extra = frame_->place.from(frame_->known);
  const uint64_t length = std::min<uint64_t>(frame_->available, max_struct_bytes) - frame_->known;
  if (extra.bytes.size() < length) {
    item("extra_bytes", Label::hidden);
    return print_words("???");
  }
  if (all_zero(extra.bytes)) return;
  item("extra_bytes", Label::hidden);
  ShortText range;
  range.add("/* bytes ").add_number(frame_->known).add("..");
  sink_->phrase(range.add_number(frame_->known + length - 1).add(" */ ").view());
  print_buffer(extra, length, StringStyle::hex);
}

void Walker::walk_struct(view::Structure structure, const Value& place, bool braces) {
  Frame frame{place,  structure.size(), structure.level(), structure.has(Flag::padded),
              frame_, structure.size()};
  if (structure.stated_size()) frame.available = evaluate(structure.stated_size());
  frame.place = place.from(0, frame.available);
  const Phase outer = std::exchange(phase_, place.phase);
  frame_ = &frame;
  if (braces) begin(structure.has(Flag::boxed) ? Compound::array : Compound::structure);
  walk_members(structure.members());
  if (braces) end();
  frame_ = frame.outer;
  phase_ = outer;
}

}  // namespace pfx
