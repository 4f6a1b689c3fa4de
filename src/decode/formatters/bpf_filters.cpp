#include "described/bpf_filters.hpp"

namespace pfx::format {

void seccomp_instruction(Walker& walker, const Subject& subject) {
  const bool jumps = (subject.number >> 16 & 0xffff) != 0;
  if (jumps) return walker.print(type::filter_jump, subject.number);
  const bool returns = (subject.number & 7) == constant::bpf_ret;
  walker.print(returns ? type::filter_verdict : type::filter_statement, subject.number);
}

}  // namespace pfx::format
