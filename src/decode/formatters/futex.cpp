#include "described/futex.hpp"

namespace pfx::format {

// FUTEX_OP(op, oparg, cmp, cmparg), packed into one word.
void wake_operation(Walker& walker, const Subject& subject) {
  ValueSink& sink = walker.sink();
  const uint64_t word = subject.number;
  if (!walker.takes_text()) return sink.integer(word, Radix::hex);
  const auto print_code = [&](const TypeId& type, uint64_t code, std::string_view shift,
                              std::string_view hint) {
    const std::string_view name = walker.name_of(type, code);
    sink.constant({code, name});
    sink.phrase(shift);
    if (name.empty() || sink.constant_style() == ConstantStyle::raw) sink.comment(hint);
    sink.phrase("|");
  };
  if (word >> 31) {
    sink.constant({8, "FUTEX_OP_OPARG_SHIFT"});
    sink.phrase("<<28|");
  }
  print_code(type::futex_operation, word >> 28 & 7, "<<28", "FUTEX_OP_???");
  sink.integer(word >> 12 & 0xfff, Radix::hex);
  sink.phrase("<<12|");
  print_code(type::futex_comparison, word >> 24 & 15, "<<24", "FUTEX_OP_CMP_???");
  sink.integer(word & 0xfff, Radix::hex);
}

}  // namespace pfx::format
