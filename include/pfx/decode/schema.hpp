// The syscall descriptions as the generator emits them: one graph of nodes for all ABIs, with
// every size, offset and constant resolved. The walker and the plan compiler both interpret it.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "pfx/syscalls/abi.hpp"

namespace pfx {

class Walker;
struct Subject;

// An exported type, or a field of an exported struct: its node on each ABI.
struct TypeId {
  std::array<uint32_t, all_abis.size()> nodes;
};
struct FieldId {
  std::array<uint32_t, all_abis.size()> nodes;
};

}  // namespace pfx

namespace pfx::schema {

using NodeId = uint32_t;  // 0 is Kind::none
using Name = uint32_t;    // an offset into `names`, above eight bits of length

// The comments say what a, b and c hold.
enum class Kind : uint8_t {
  none,

  // Expressions.
  number,         // low and high half
  argument,       // register
  field,          // offset, size; variety is the level of its struct
  field_address,  // likewise
  load,           // address, offset
  binary,         // left, right; variety is an Operator
  swapped,        // operand
  netlink,        // descriptor
  in_phase,       // operand; variety is a Phase
  result,
  failed,
  verbose,
  own_value,
  available,
  string_limit,
  stack_pointer,
  subcall,

  // Among types, members and outcomes alike.
  choice,  // condition, then, otherwise
  select,  // subject, entries by value, default

  // Types.
  integer,      // variety is a Radix
  address,      //
  descriptor,   // variety is 1 for a directory base
  process_id,   // variety is an IdKind
  enumeration,  // entries by value, hint, type of other values; variety is a Radix
  flags,        // entries in order, hint; likewise
  text,         // -, length; variety is a Text
  pointer,      // target; variety is a Direction
  array,        // element, count, element size
  structure,    // members, stated size, size; variety is its level
  group,        // members
  macro,        // members, name; variety is a Radix
  literal,      // text
  then,         // type at entry, type at exit
  sharing,      // type, the total length of its buffers
  formatter,    // shape, index, first link to its parameters; variety counts those

  // Members.
  block,    // first link, count
  member,   // name, type, source
  at_exit,  // members
  ellipsis,
  extra_bytes,

  // What a call returns.
  outcome,  // type, members of its note
  either,   // outcome, outcome if that selects none

  entries,  // first entry, count, from where on none has a node

  // Among the entries of flags.
  shifted_bits,  // shift
  unknown_bits,
  new_number,
};

enum class Operator : uint8_t {
  add,
  subtract,
  multiply,
  divide,
  bit_and,
  bit_or,
  shift_left,
  shift_right,
  min,
  equal,
  not_equal,
  less,
  not_less,
  both,
  any,
};

enum class Text : uint8_t { bytes, data, hexbytes, zbytes, blob, string, path };
enum class Direction : uint8_t { in, out, inout, after };

// What lies at or beneath a node.
enum Holds : uint8_t {
  holds_pointer = 1U << 0,
  holds_descriptor = 1U << 1,
  holds_exit = 1U << 2,  // memory that is read at exit
  holds_path = 1U << 3,
  holds_data = 1U << 4,
  holds_result = 1U << 5,
};

enum class Flag : uint16_t {
  is_signed = 1U << 0,
  late = 1U << 1,  // shown only once the call has returned
  hidden = 1U << 2,
  verbose = 1U << 3,
  nonzero = 1U << 4,
  labelled = 1U << 5,
  changed = 1U << 6,
  inlined = 1U << 7,
  whole = 1U << 8,  // not cut at -s
  null_terminated = 1U << 9,
  pair = 1U << 10,    // two 32-bit registers
  padded = 1U << 11,  // fields beyond a struct's stated size show as zero
  boxed = 1U << 12,   // the target shows in brackets
};

struct Node {
  bool has(Flag flag) const { return flags & static_cast<uint16_t>(flag); }
  template <typename Variety>
  Variety as() const {
    return static_cast<Variety>(variety);
  }

  Kind kind;
  uint8_t variety;
  uint8_t width;  // of a number, in bytes
  uint8_t holds;
  uint16_t flags;
  uint32_t a;
  uint32_t b;
  uint32_t c;
};

struct Entry {
  uint64_t value;
  Name name;
  NodeId node;
};

struct Description {
  NodeId arguments;
  NodeId outcome;
  uint32_t registers;
};

inline constexpr NodeId result_node = 1;  // the expression `ret`

extern const Node nodes[];
extern const NodeId links[];
extern const Entry entries[];
extern const char names[];
extern const Description descriptions[];  // by Syscall::description

void run_formatter(uint32_t index, Walker& walker, const Subject& subject);

inline std::string_view text_of(Name name) { return {names + (name >> 8), name & 0xffU}; }
inline std::span<const NodeId> members_of(const Node& block) { return {links + block.a, block.b}; }
inline std::span<const Entry> entries_of(NodeId run) {
  return {entries + nodes[run].a, nodes[run].b};
}
inline uint64_t value_of(const Node& number) { return uint64_t{number.b} << 32 | number.a; }

// Takes `value` as unsigned, then as signed, since a header may spell a constant either way.
const Entry* find_entry(NodeId run, uint64_t value, unsigned width);
// The bytes that a type takes in memory; 0 if that varies.
uint32_t fixed_size(const Node& type);
uint64_t apply(const Node& binary, uint64_t left, uint64_t right);

constexpr uint64_t zero_extend(uint64_t value, unsigned width) {
  return width - 1 >= 7 ? value : value & ((uint64_t{1} << 8 * width) - 1);
}
constexpr uint64_t sign_extend(uint64_t value, unsigned width) {
  const unsigned spare = width - 1 >= 7 ? 0 : 64 - 8 * width;
  return static_cast<uint64_t>(static_cast<int64_t>(value << spare) >> spare);
}

inline uint64_t extend(uint64_t value, const Node& node) {
  return node.has(Flag::is_signed) ? sign_extend(value, node.width)
                                   : zero_extend(value, node.width);
}

// A type that prints from its number alone, with no table.
inline bool is_plain_number(const Node& type) {
  return type.kind >= Kind::integer && type.kind <= Kind::process_id;
}

// Limits that the capture plans and the walker share.
inline constexpr uint32_t path_bytes = 4096;
inline constexpr uint32_t max_struct_bytes = 4096;
inline constexpr uint32_t max_array_bytes = 128 * 1024;  // of a blob too
inline constexpr uint32_t max_followed_elements = 4096;  // those that hold pointers or descriptors

inline uint32_t element_cap(const Node& array) {
  const uint32_t cap = max_array_bytes / array.c;
  return nodes[array.a].holds & holds_pointer && cap > max_followed_elements ? max_followed_elements
                                                                             : cap;
}
inline bool is_shown_whole(const Node& array) {
  return array.has(Flag::whole) || (nodes[array.b].kind == Kind::number && nodes[array.b].a == 1);
}

}  // namespace pfx::schema
