#include "described/security.hpp"

namespace pfx::format {

namespace {

constexpr uint64_t most_context_bytes = 4096;

// `room` is what the caller's size leaves for it.
void print_context(Walker& walker, const Value& place, uint64_t room) {
  const size_t header = walker.size_of(type::lsm_context);
  const uint64_t stated = std::min(walker.get(field::lsm_context_len, place), room);
  const uint64_t length =
      stated > header ? std::min(walker.get(field::lsm_context_ctx_len, place), stated - header)
                      : 0;
  walker.begin(Compound::structure);
  walker.print_members(type::lsm_context, place);
  if (length) {
    walker.item("ctx");
    walker.print_buffer(place.from(header), length, StringStyle::hex);
  }
  walker.end();
}

// Each context states its own length.
void print_contexts(Walker& walker, Value rest) {
  const size_t header = walker.size_of(type::lsm_context);
  walker.begin(Compound::array);
  while (rest.bytes.size() >= header) {
    const uint64_t length = walker.get(field::lsm_context_len, rest);
    walker.item();
    print_context(walker, rest, rest.bytes.size());
    if (length < header) break;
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

void lsm_context(Walker& walker, const Subject& subject) {
  print_context(walker, subject, subject.parameters[0]);
}

void lsm_contexts(Walker& walker, const Subject& subject) { print_contexts(walker, subject); }

// {id=LSM_ID_SELINUX} => [...]
void lsm_chosen_contexts(Walker& walker, const Subject& subject) {
  const size_t header = walker.size_of(type::lsm_context);
  const Value choice = walker.memory(subject.number, header, Phase::entry);
  if (!subject.number || choice.bytes.size() < header) return walker.sink().address(subject.number);
  walker.print(type::lsm_choice, choice);
  walker.sink().changed();
  if (walker.failed() || subject.parameters[0] < header)
    return walker.sink().address(subject.number);
  const uint64_t size = std::min(subject.parameters[0], most_context_bytes);
  print_contexts(walker, walker.memory(subject.number, size, Phase::exit));
}

// The kernel wants zeros, so what the program gave is shown only if it is anything else.
void uncleared_notification(Walker& walker, const Subject& subject) {
  const size_t size = walker.size_of(type::seccomp_notif);
  const Value before = walker.memory(subject.number, size, Phase::entry);
  const bool is_shown = before.bytes.size() == size && !all_zero(before.bytes);
  if (!is_shown) walker.begin_exit();
  walker.item("argp", Label::hidden);
  if (is_shown) {
    walker.print(type::seccomp_notif, before);
    walker.begin_exit();
    walker.sink().changed();
  }
  const Value after = walker.memory(subject.number, size, Phase::exit);
  if (walker.failed() || after.bytes.size() < size) return walker.sink().address(subject.number);
  walker.print(type::seccomp_notif, after);
}

}  // namespace pfx::format
