#include "described/prctl.hpp"

#include "pfx/decode/comments.hpp"
#include "pfx/decode/short_text.hpp"

namespace pfx::format {

void task_name(Walker& walker, const Subject& subject) {
  const uint64_t size = subject.parameters[0];
  const Bytes bytes = subject.from(0, size).bytes;
  const size_t length = until_nul(bytes).size();
  if (length == bytes.size() && length < size) return walker.sink().address(subject.address);
  const size_t shown = std::min<size_t>(length, walker.string_limit());
  walker.sink().string(bytes.first(shown), shown < length || length == size, StringStyle::data);
}

void pid_type(Walker& walker, const Subject& subject) {
  print_commented(walker, subject.number, walker.name_of(type::pid_type, subject.number),
                  "PIDTYPE_???");
}

void tagged_address_control(Walker& walker, const Subject& subject) {
  const uint64_t control = subject.number;
  const uint64_t tags = control & constant::pr_mte_tag_mask;
  const uint64_t rest = control & ~(constant::pr_tagged_addr_enable | constant::pr_mte_tcf_mask |
                                    constant::pr_mte_tag_mask);
  ShortText text;
  text.add(control & constant::pr_tagged_addr_enable ? "" : "!").add("PR_TAGGED_ADDR_ENABLE|");
  text.add(walker.name_of(type::tag_check_mode, control & constant::pr_mte_tcf_mask));
  if (tags) text.add("|").add_hex(tags >> constant::pr_mte_tag_shift).add("<<PR_MTE_TAG_SHIFT");
  if (rest) text.add("|").add_hex(rest);
  walker.sink().constant({control, text.view()});
}

// Two bits for the state now, two for the state after an exec, and one to inherit that.
void vector_control(Walker& walker, const Subject& subject) {
  const uint64_t control = subject.number;
  ShortText<160> text;
  const auto add_state = [&](uint64_t state) {
    const std::string_view name = walker.name_of(type::vector_state, state);
    name.empty() ? text.add_hex(state) : text.add(name);
  };
  add_state(control & 3);
  text.add("|");
  add_state(control >> 2 & 3);
  text.add(control & 0x10 ? "<<2|" : "<<2|!").add("PR_RISCV_V_VSTATE_CTRL_INHERIT");
  if (control >> 5) text.add("|").add_hex(control >> 5 << 5);
  walker.sink().constant({control, text.view()});
}

}  // namespace pfx::format
