// The syscall descriptions as the generator emits them: one graph of nodes for all ABIs, with
// every size, offset and constant resolved. The walker and the plan compiler both interpret it.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "described/node_enums.hpp"
#include "pfx/decode/value_sink.hpp"
#include "pfx/syscalls/catalog.hpp"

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
using Name = uint32_t;    // an offset into `name_pool`, above eight bits of length

// One expression, type or member. Read its variety and operands through the view of its kind.
struct Node {
  bool has(Flag flag) const { return flags & static_cast<uint32_t>(flag); }

  Kind kind;
  uint8_t variety;
  uint8_t width;  // of a number, in bytes
  uint8_t holds;  // what lies at or beneath it
  uint32_t flags;
  std::array<uint32_t, 3> operands;
};

// A view names the parts of one kind of node, as in view::Array(node).stride(). The kinds and their
// names are in syscalls/generator/vocabulary.py.
struct View {
  bool has(Flag flag) const { return node.has(flag); }
  uint8_t width() const { return node.width; }

  const Node& node;
};

}  // namespace pfx::schema

#include "described/node_views.hpp"

namespace pfx {
namespace view = schema::view;
}

namespace pfx::schema {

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
extern const uint32_t entry_effects[];  // beside each entry, the bits of its Effects
extern const char name_pool[];
extern const Description descriptions[];              // by Syscall::description
extern const std::span<const TypeId> exported_types;  // those that formatters print

void run_formatter(uint32_t index, Walker& walker, const Subject& subject);

inline std::string_view text_of(Name name) { return {name_pool + (name >> 8), name & 0xffU}; }
inline std::span<const NodeId> members_of(view::Block block) {
  return {links + block.first_link(), block.count()};
}
inline std::span<const Entry> entries_of(NodeId run) {
  const view::Entries viewed = nodes[run];
  return {entries + viewed.first(), viewed.count()};
}
inline uint64_t value_of(view::Number number) {
  return uint64_t{number.high()} << 32 | number.low();
}

// Takes `value` as unsigned, then as signed, since a header may spell a constant either way.
const Entry* find_entry(NodeId run, uint64_t value, unsigned width);
// The bytes that a type takes in memory; 0 if that varies.
uint32_t fixed_size(const Node& type);
uint64_t apply(view::Binary binary, uint64_t left, uint64_t right);

constexpr uint64_t zero_extend(uint64_t value, unsigned width) {
  return width - 1 >= 7 ? value : value & ((uint64_t{1} << 8 * width) - 1);
}
constexpr uint64_t sign_extend(uint64_t value, unsigned width) {
  const unsigned spare = width - 1 >= 7 ? 0 : 64 - 8 * width;
  return static_cast<uint64_t>(static_cast<int64_t>(value << spare) >> spare);
}

[[gnu::always_inline]] inline uint64_t extend(uint64_t value, const Node& node) {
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
inline constexpr uint32_t max_followed_elements = 4096;  // those that hold pointers

inline uint32_t element_cap(view::Array array) {
  const uint32_t cap = max_array_bytes / array.stride();
  return nodes[array.element()].holds & holds_pointer && cap > max_followed_elements
             ? max_followed_elements
             : cap;
}
inline bool is_shown_whole(view::Array array) {
  const Node& count = nodes[array.count()];
  return array.has(Flag::whole) || (count.kind == Kind::number && value_of(count) == 1);
}

}  // namespace pfx::schema
