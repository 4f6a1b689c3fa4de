#include "described/processors.hpp"

#include "pfx/decode/comments.hpp"
#include "pfx/decode/short_text.hpp"

namespace pfx::format {
namespace {

void print_entry_number(Walker& walker, const Value& place) {
  const auto number = load<uint32_t>(place.bytes);
  walker.item("entry_number");
  walker.sink().integer(number == UINT32_MAX ? UINT64_MAX : number, Radix::signed_decimal);
}

}  // namespace

void xfeature(Walker& walker, const Subject& subject) {
  const auto name = subject.number >> 32 ? "" : walker.name_of(type::xfeature, subject.number);
  print_commented(walker, subject.number, name, "XFEATURE_???");
}

void xfeatures(Walker& walker, const Subject& subject) {
  if (!subject.number || !walker.takes_text()) {
    return walker.print(type::xfeature_mask, subject.number);
  }
  ShortText<512> names;
  uint64_t rest = subject.number;
  const schema::NodeId mask = type::xfeature_mask.nodes[static_cast<size_t>(walker.abi())];
  for (const schema::Entry& entry :
       schema::entries_of(view::Flags(schema::nodes[mask]).entries())) {
    if ((rest & entry.value) != entry.value) continue;
    names.add(names.size() ? "|" : "").add(schema::text_of(entry.name));
    rest &= ~entry.value;
  }
  if (rest && names.size()) names.add("|").add_hex(rest);
  print_commented(walker, subject.number, names.view(), "XFEATURE_MASK_???");
}

void segment(Walker& walker, const Subject& subject) {
  walker.begin(Compound::structure);
  print_entry_number(walker, subject);
  walker.print_members(type::segment_extent, subject);
  walker.end();
}

// The program gives the number, and the kernel the rest.
void queried_segment(Walker& walker, const Subject& subject) {
  const Value query = walker.memory(subject.number, sizeof(uint32_t), Phase::entry);
  if (query.bytes.size() < sizeof(uint32_t)) return walker.sink().address(subject.number);
  walker.begin(Compound::structure);
  print_entry_number(walker, query);
  walker.begin_exit();
  const size_t size = walker.size_of(type::segment_extent);
  const Value reply = walker.failed() ? Value{} : walker.memory(subject.number, size, Phase::exit);
  reply.bytes.size() == size ? walker.print_members(type::segment_extent, reply)
                             : walker.sink().omitted();
  walker.end();
}

void chosen_segment(Walker& walker, const Subject& subject) {
  walker.sink().phrase("entry_number=");
  walker.sink().integer(subject.number, Radix::decimal);
}

// The kernel cuts this call's errors to 32 bits, so that they look like large results.
void ldt_result(Walker& walker, const Subject& subject) {
  walker.sink().integer(subject.number, Radix::decimal);
  const auto error = static_cast<int>(-static_cast<uint32_t>(subject.number));
  if (error <= 0 || errno_name(error).empty()) return;
  ShortText text;
  text.add(" ").add(errno_name(error)).add(" (").add(errno_message(error)).add(")");
  walker.sink().phrase(text.view());
}

}  // namespace pfx::format
