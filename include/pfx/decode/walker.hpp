// Interprets the schema over one call's captured bytes. Its public part is the toolkit of the
// hand-written formatters; see docs/adding-a-syscall.md.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "pfx/decode/decoder.hpp"
#include "pfx/decode/null_sink.hpp"
#include "pfx/decode/schema.hpp"

namespace pfx {

// An exported constant whose value depends on the ABI.
struct PerAbi {
  std::array<uint64_t, all_abis.size()> values;
};

// What a type is applied to: a number, or a place in memory.
struct Value {
  // The part of a place from `offset` on; empty past its end.
  Value from(size_t offset, size_t size = SIZE_MAX) const {
    const Bytes rest = bytes.subspan(std::min(offset, bytes.size()));
    return {0, 0, phase, true, address + offset, rest.first(std::min(size, rest.size()))};
  }

  // The first eight bytes, or as many as there are. The usual sizes avoid a call to memcpy.
  uint64_t leading_number() const {
    if (bytes.size() == 4) return load<uint32_t>(bytes);
    return bytes.size() == 2 ? load<uint16_t>(bytes) : load<uint64_t>(bytes);
  }

  uint64_t number = 0;
  uint8_t width = 0;  // of a field; 0 leaves it to the type
  Phase phase = Phase::entry;
  bool in_memory = false;
  uint64_t address = 0;
  Bytes bytes;
};

// What a formatter is given. `number` is cut to the width of its shape, if that is a number.
struct Subject : Value {
  int64_t signed_number() const { return static_cast<int64_t>(schema::sign_extend(number, width)); }

  std::array<uint64_t, 3> parameters{};
};

// A sink that is also told what the descriptions declare about the values that it gets.
class RoleSink : public NullSink {
 public:
  // The values until end_role() are of a member with this role, whose own number is `number`.
  virtual void begin_role(Role role, uint64_t number) = 0;
  virtual void end_role() = 0;
  virtual void effects(uint32_t bits) = 0;
  virtual void socket_address(Bytes sockaddr, Phase phase) = 0;
  virtual void data_buffer(const DataBuffer& buffer) = 0;
};

class Walker {
 public:
  using DataVisitor = std::function<void(const DataBuffer&)>;

  Walker(const Call& call, const TraceContext& context, uint32_t string_limit, CallStyle style,
         ValueSink& sink)
      : call_(call), context_(context), string_limit_(string_limit), style_(style), sink_(&sink) {}

  const Call& call() const { return call_; }
  Abi abi() const { return call_.abi; }
  const TraceContext& context() const { return context_; }
  bool verbose() const { return !style_.abbreviate; }
  uint32_t string_limit() const { return string_limit_; }
  // How many elements of an array are shown.
  uint64_t element_limit() const { return verbose() ? UINT64_MAX : string_limit_; }
  bool failed() const { return call_.state != CallState::returned || call_.error(); }

  // Reading. All of it is safe on short memory, whose missing bytes read as zero.
  // Up to `size` bytes; fewer, or none, if they were not captured.
  Value memory(uint64_t address, size_t size, Phase phase) const;
  // Whether a copy met a fault in this range. Bytes that no plan asked for do not count.
  bool is_unreadable(uint64_t address, uint64_t size, Phase phase) const;
  uint64_t get(const FieldId& field, const Value& place) const;  // sign-extended if signed
  Value place_of(const FieldId& field, const Value& place) const;
  size_t offset_of(const FieldId& field) const;
  size_t size_of(const TypeId& type) const;
  // Of a type that switches on `value`: the bytes that this case needs; empty if there is none.
  std::optional<size_t> least_size(const TypeId& type, uint64_t selector);
  uint64_t value_of(const PerAbi& constant) const { return constant.values[abi_index()]; }
  std::string_view name_of(const TypeId& enumeration, uint64_t value) const;

  // Writing. Scalars go straight to the sink; compounds go through the walker.
  ValueSink& sink() { return *sink_; }
  // Whether the sink takes text, and so lets one value be written in pieces.
  bool takes_text() { return sink_->phrase(""); }
  void begin(Compound compound, std::string_view name = {});
  // Starts the next item of the open compound, or else the next argument or part of the note.
  [[gnu::always_inline]] void item(std::string_view name = {}, Label label = Label::shown) {
    if (depth_ == 0 && !in_note_) return sink_->argument(position_++, name, label);
    inner_item(name, label);
  }
  void end();
  // What follows is printed when the call returns.
  void begin_exit() {
    in_exit_ = true;
    if (exit_sink_) change_to_exit_sink();
  }

  void print(const TypeId& type, const Value& value);
  void print(const TypeId& type, uint64_t number) { print(type, Value{number}); }
  // Both the field's name and its value.
  void print(const FieldId& field, const Value& place);
  void print_members(const TypeId& structure, const Value& place);
  // The start of a buffer of `length` bytes, cut at -s; its address if that was not captured.
  void print_buffer(const Value& place, uint64_t length, StringStyle style = StringStyle::data);
  // Ends an array's items with "...", and with the address of the next if that is unreadable.
  void omit_from(uint64_t address, uint64_t size, Phase phase);
  // Words of our own, which text shows without quotes.
  void print_words(std::string_view words);

  // A value that -X raw shows bare, and -X verbose both ways: 0x103 /* makedev(0x1, 0x3) */.
  template <typename Bare, typename Expanded>
  void print_expandable(Bare&& bare, Expanded&& expanded) {
    const ConstantStyle style = sink_->constant_style();
    if (style == ConstantStyle::abbrev) return expanded();
    bare();
    if (style == ConstantStyle::raw) return;
    sink_->begin_expansion();
    expanded();
    sink_->end_expansion();
  }

  void note_socket_address(const Value& place) {
    if (role_sink_) role_sink_->socket_address(place.bytes, place.phase);
  }

  // For the Decoder and the MeaningReader.
  void tell_roles_to(RoleSink& sink) { role_sink_ = &sink; }
  bool walk_arguments(schema::NodeId arguments, CallPart part);
  void walk_result(schema::NodeId outcome);
  void walk_data(schema::NodeId arguments, const DataVisitor& visit);

 private:
  using Node = schema::Node;
  using NodeId = schema::NodeId;

  // A struct whose members are being walked.
  struct Frame {
    Value place;
    uint64_t available;
    uint8_t level;
    bool padded;
    Frame* outer;
    uint32_t known = 0;  // the size that its description has
  };
  static constexpr unsigned max_depth = 15;

  size_t abi_index() const { return static_cast<size_t>(call_.abi); }
  const Frame& frame_at(uint8_t level) const {
    static constexpr Frame nowhere{};
    const Frame* frame = frame_;
    while (frame && frame->level != level) frame = frame->outer;
    return frame ? *frame : nowhere;
  }
  const Node& source_of(const FieldId& field) const;
  static Value field_value(view::Field field, const Value& place) {
    Value value = place.from(field.offset(), field.size());
    value.number = value.leading_number();
    value.width = field.width();
    return value;
  }
  Value field_value(view::Field field) const;

  [[gnu::always_inline]] uint64_t evaluate(NodeId id) {
    const Node& node = schema::nodes[id];
    if (node.kind == schema::Kind::number) return schema::value_of(node);
    if (node.kind == schema::Kind::argument && !node.has(schema::Flag::pair))
      return schema::extend(call_.args[view::Argument(node).index()], node);
    return node.kind == schema::Kind::result ? call_.result : compute(node);
  }
  uint64_t compute(const Node& node);
  uint64_t compute_rarer(const Node& node);
  const Node& resolve(NodeId id) {
    const Node& node = schema::nodes[id];
    return node.kind == schema::Kind::choice || node.kind == schema::Kind::select ? choose(node)
                                                                                  : node;
  }
  const Node& choose(const Node& conditional);
  const Node& choose_outcome(NodeId id);

  void change_to_exit_sink();
  void inner_item(std::string_view name, Label label);
  void walk_members(NodeId id);
  void walk_item(const Node& node);
  bool walk_plain_member(view::Member member);
  void walk_member(view::Member member);
  void walk_role(view::Member member);
  void note_effects(const schema::Entry& entry) {
    if (role_sink_) role_sink_->effects(schema::entry_effects[&entry - schema::entries]);
  }
  void walk_spelled(view::Member member, const Node& type, const Value& value);
  void walk_at_exit(view::AtExit marker);
  void walk_extra_bytes();
  void walk_value(const Node& type, const Value& value);
  // For a type that is_plain_number().
  [[gnu::always_inline]] void walk_number(const Node& type, uint64_t number, unsigned width,
                                          Phase phase) {
    if (type.kind == schema::Kind::integer) {
      const bool is_signed = type.has(schema::Flag::is_signed);
      sink_->integer(is_signed ? schema::sign_extend(number, width) : number,
                     view::Integer(type).radix());
    } else if (type.kind == schema::Kind::descriptor) {
      sink_->descriptor({static_cast<int>(number), view::Descriptor(type).is_directory_base(),
                         phase, &call_.captured});
    } else if (type.kind == schema::Kind::address) {
      sink_->address(number);
    } else {
      sink_->process_id_in(phase, static_cast<int32_t>(number), view::ProcessId(type).id_kind());
    }
  }
  void walk_other_value(const Node& type, const Value& value);
  void walk_changed(const Node& type, const Value& before, const Value& after);
  void walk_pointer(view::Pointer pointer, const Value& value);
  bool is_empty_array(const Node& type);
  bool fetch(const Node& target, uint64_t address, Phase phase, Value& place);
  void walk_text(view::Text text, const Value& place);
  void walk_array(view::Array array, const Value& place);
  void walk_struct(view::Structure structure, const Value& place, bool braces);
  void walk_formatter(view::Formatter formatter, const Value& value);
  void walk_enumeration(view::Enumeration enumeration, uint64_t number, unsigned width,
                        const Value& value);
  void walk_flags(view::Flags flags, uint64_t number);

  const Call& call_;
  const TraceContext& context_;
  uint32_t string_limit_;
  CallStyle style_;
  // A member with one of these is not shown.
  uint32_t unseen_flags_ = static_cast<uint32_t>(schema::Flag::hidden) |
                           (verbose() ? 0 : static_cast<uint32_t>(schema::Flag::verbose));
  ValueSink* sink_;
  ValueSink* exit_sink_ = nullptr;  // takes over at begin_exit(), unless it is null
  RoleSink* role_sink_ = nullptr;
  bool in_exit_ = false;
  bool closes_at_exit_ = false;
  bool in_note_ = false;
  bool inline_next_ = false;
  bool followed_ = false;  // whether the last pointer shown led to readable memory
  bool phase_forced_ = false;
  Phase phase_ = Phase::entry;  // in which expressions read memory
  unsigned position_ = 0;
  unsigned depth_ = 0;
  unsigned nesting_ = 0;                       // of formatters
  std::array<Compound, max_depth> compounds_;  // the first `depth_`
  Frame* frame_ = nullptr;
  uint64_t own_value_ = 0;
  uint64_t budget_ = UINT64_MAX;       // what is left of a length that buffers share
  uint64_t text_bytes_ = 0;            // of all the buffers and strings so far
  const DataVisitor* data_ = nullptr;  // only in walk_data()
  int vector_index_ = -1;              // these three are as in DataBuffer
  int message_index_ = -1;
  uint64_t vector_count_ = 0;
};

}  // namespace pfx
