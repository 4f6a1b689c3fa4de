#include "described/security.hpp"

namespace pfx::format {

namespace {

constexpr uint64_t most_context_bytes = 4096;

void print_context(Walker& walker, const Value& place) {
  const Value text =
      place.from(walker.size_of(type::lsm_context), walker.get(field::lsm_context_ctx_len, place));
  walker.begin(Compound::structure);
  walker.print_members(type::lsm_context, place);
  if (!text.bytes.empty()) {
    walker.item("ctx");
    walker.print_buffer(text, text.bytes.size(), StringStyle::hex);
  }
  walker.end();
}

// Each context states its own length.
void print_contexts(Walker& walker, Value rest, uint64_t count) {
  const size_t header = walker.size_of(type::lsm_context);
  walker.begin(Compound::array);
  for (; count > 0 && rest.bytes.size() >= header; --count) {
    const uint64_t length = std::max<uint64_t>(walker.get(field::lsm_context_len, rest), header);
    walker.item();
    print_context(walker, rest.from(0, length));
    rest = rest.from(length);
  }
  walker.end();
}

}  // namespace

// [512], or [512 => 32]
void lsm_size(Walker& walker, const Subject& subject) {
  const Bytes before = walker.memory(subject.number, sizeof(uint32_t), Phase::entry).bytes;
  if (!subject.number || before.size() < sizeof(uint32_t)) {
    return walker.sink().address(subject.number);
  }
  const Bytes after = walker.memory(subject.number, sizeof(uint32_t), Phase::exit).bytes;
  walker.begin(Compound::pointee);
  walker.item();
  walker.sink().integer(load<uint32_t>(before), Radix::decimal);
  if (after.size() == before.size() && !std::ranges::equal(before, after)) {
    walker.sink().changed();
    walker.sink().integer(load<uint32_t>(after), Radix::decimal);
  }
  walker.end();
}

void lsm_context(Walker& walker, const Subject& subject) { print_context(walker, subject); }

void lsm_contexts(Walker& walker, const Subject& subject) {
  print_contexts(walker, subject, subject.parameters[0]);
}

// {id=LSM_ID_SELINUX} => [...]
void lsm_chosen_contexts(Walker& walker, const Subject& subject) {
  const size_t header = walker.size_of(type::lsm_context);
  const Value choice = walker.memory(subject.number, header, Phase::entry);
  if (!subject.number || choice.bytes.size() < header) return walker.sink().address(subject.number);
  walker.print(type::lsm_choice, choice);
  walker.sink().changed();
  if (walker.failed()) return walker.sink().address(subject.number);
  const uint64_t size = std::min(subject.parameters[0], most_context_bytes);
  print_contexts(walker, walker.memory(subject.number, size, Phase::exit), subject.parameters[1]);
}

}  // namespace pfx::format
