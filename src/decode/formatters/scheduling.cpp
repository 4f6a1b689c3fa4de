#include "described/scheduling.hpp"

#include <bit>

#include "pfx/decode/short_text.hpp"

namespace pfx::format {

// By name, whatever -X says.
void policy_words(Walker& walker, const Subject& subject) {
  const uint64_t policy = subject.number & ~constant::sched_reset_on_fork;
  const std::string_view name = walker.name_of(type::policy_name, policy);
  ShortText text;
  text.add(policy == subject.number ? "" : "SCHED_RESET_ON_FORK|");
  walker.print_words((name.empty() ? text.add_hex(policy) : text.add(name)).view());
}

// Follows a struct that was too big: the kernel writes the size that it knows into it.
void wanted_size(Walker& walker, const Subject& subject) {
  walker.sink().changed();
  walker.begin(Compound::structure);
  walker.item("size");
  walker.sink().integer(subject.number, Radix::decimal);
  walker.end();
}

void cpu_set(Walker& walker, const Subject& subject) {
  walker.begin(Compound::set);
  for (size_t index = 0; index < subject.bytes.size(); ++index) {
    for (auto bits = std::to_integer<unsigned>(subject.bytes[index]); bits; bits &= bits - 1) {
      walker.item();
      walker.sink().integer(index * 8 + std::countr_zero(bits), Radix::decimal);
    }
  }
  if (subject.bytes.size() < subject.parameters[0]) walker.sink().omitted();
  walker.end();
}

// In a note, the number has been shown already.
void io_priority(Walker& walker, const Subject& subject) {
  const bool is_note = subject.parameters[0];
  const bool is_verbose = walker.sink().constant_style() == ConstantStyle::verbose;
  const uint64_t io_class = subject.number >> constant::ioprio_class_shift;
  const uint64_t level = subject.number - (io_class << constant::ioprio_class_shift);
  const std::string_view name = walker.name_of(type::io_class, io_class);
  ShortText text;
  text.add("IOPRIO_PRIO_VALUE(");
  if (name.empty() || is_verbose) {
    text.add_hex(io_class).add(" /* ").add(name.empty() ? "IOPRIO_CLASS_???" : name).add(" */");
  } else {
    text.add(name);
  }
  text.add(", ").add_number(level).add(")");
  if (is_note && walker.sink().phrase(text.view())) return;
  if (subject.width == 2)
    return walker.sink().constant({subject.number, text.view()});  // an iocb's
  walker.sink().constant(
      {static_cast<uint64_t>(subject.signed_number()), text.view(), Radix::signed_decimal});
}

void critical_section(Walker& walker, const Subject& subject) {
  const size_t size = walker.size_of(type::rseq_cs);
  const Value section = walker.memory(subject.number, size, Phase::entry);
  if (section.bytes.size() < size) return walker.sink().address(subject.number);
  walker.print(type::rseq_cs, section);
  walker.sink().comment(ShortText().add_hex(subject.number).view());
}

}  // namespace pfx::format
