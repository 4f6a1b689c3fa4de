#include "described/bpf_filters.hpp"

namespace pfx::format {
namespace {

void print_instruction(Walker& walker, uint64_t instruction, const TypeId& unless_it_jumps) {
  const bool jumps = (instruction >> 16 & 0xffff) != 0;
  walker.print(jumps ? type::filter_jump : unless_it_jumps, instruction);
}

}  // namespace

// Even -X raw marks the bits that an instruction's class does not use.
void filter_code(Walker& walker, const Subject& subject) {
  const uint64_t kind = subject.number & 7;
  const bool stores = kind == constant::bpf_st || kind == constant::bpf_stx;
  const uint64_t used = stores ? 7 : kind == constant::bpf_ret ? 0x1f : 0xff;
  const bool is_raw = walker.sink().constant_style() == ConstantStyle::raw;
  const uint64_t rest = is_raw ? subject.number & ~used : 0;
  walker.print(type::known_classic_code, subject.number - rest);
  if (!rest) return;
  walker.sink().phrase("|");
  walker.sink().integer(rest, Radix::hex);
  walker.sink().comment("BPF_???");
}

void seccomp_instruction(Walker& walker, const Subject& subject) {
  const bool returns = (subject.number & 7) == constant::bpf_ret;
  print_instruction(walker, subject.number,
                    returns ? type::filter_verdict : type::filter_statement);
}

void socket_instruction(Walker& walker, const Subject& subject) {
  const bool loads = (subject.number & 0xe7) == constant::bpf_abs;
  print_instruction(walker, subject.number, loads ? type::filter_load : type::filter_statement);
}

void packet_offset(Walker& walker, const Subject& subject) {
  const auto offset = static_cast<uint32_t>(subject.number);
  const auto is_from = [&](uint64_t base, std::string_view name) {
    if (offset < static_cast<uint32_t>(base) || !walker.takes_text()) return false;
    walker.sink().constant({static_cast<uint32_t>(base), name});
    return walker.sink().phrase("+");
  };
  if (is_from(constant::skf_ad_off, "SKF_AD_OFF")) {
    return walker.print(type::ancillary_data, offset - static_cast<uint32_t>(constant::skf_ad_off));
  }
  for (const auto& [base, name] : {std::pair(constant::skf_net_off, "SKF_NET_OFF"),
                                   std::pair(constant::skf_ll_off, "SKF_LL_OFF")}) {
    if (is_from(base, name)) {
      return walker.sink().integer(offset - static_cast<uint32_t>(base), Radix::decimal);
    }
  }
  walker.sink().integer(offset, Radix::hex);
}

}  // namespace pfx::format
