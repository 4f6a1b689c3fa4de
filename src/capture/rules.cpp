#include "pfx/capture/rules.hpp"

#include <algorithm>
#include <random>

#include "described/trait.hpp"

namespace pfx {
namespace {

// How many words socketcall reads for each selector (net/socket.c).
constexpr std::array<uint8_t, 21> socketcall_arguments{0, 3, 3, 3, 2, 3, 3, 3, 4, 4, 4,
                                                       6, 6, 2, 5, 5, 3, 3, 4, 5, 4};

uint16_t flags_of(const Syscall& syscall) {
  return (syscall.has(Trait::forks) ? PFX_RULE_FORKS : 0) |
         (syscall.has(Trait::execs) ? PFX_RULE_EXECS : 0) |
         (syscall.has(Trait::never_returns) ? PFX_RULE_NEVER_RETURNS : 0) |
         (syscall.has(Trait::multiplexes_sockets) ? PFX_RULE_SOCKETCALL : 0) |
         (syscall.has(Trait::multiplexes_ipc) ? PFX_RULE_IPC : 0);
}

uint16_t mapping_flags_of(const Syscall& syscall) {
  return (syscall.has(Trait::maps_code) ? PFX_RULE_MMAP : 0) |
         (syscall.has(Trait::protects_code) ? PFX_RULE_MPROTECT : 0) |
         (syscall.has(Trait::unmaps_code) ? PFX_RULE_UNMAPS : 0) |
         (syscall.has(Trait::returns_mapping) ? PFX_RULE_RETURNS_MAPPING : 0);
}

// Whether the stack at the call's exit is still the one that made it.
bool keeps_its_stack(const Syscall* syscall) {
  return !syscall ||
         !(syscall->is_fault() || syscall->has(Trait::execs) ||
           syscall->has(Trait::never_returns) || syscall->has(Trait::restores_registers) ||
           syscall->has(Trait::ring_operation));
}

// A subcall's multiplexer must have its rule already.
uint32_t slot_of(const Syscall& syscall, const GateRules& rules, pfx_gate gate) {
  if (syscall.is_fault()) return PFX_SLOT_FAULT;
  const uint32_t slot = pfx_slot(gate, syscall.number);
  if (syscall.subcall == 0) return slot;
  return (rules[slot].flags & PFX_RULE_IPC ? PFX_SLOT_IPC : PFX_SLOT_SOCKETCALL) + syscall.subcall;
}

class RuleCompiler {
 public:
  explicit RuleCompiler(const CaptureRequest& request) : request_(request) {}

  void fill(GateRules& rules, Abi abi, pfx_gate gate) {
    constexpr uint32_t nameless = 1024;
    const uint32_t base = gate == PFX_GATE_X32 ? PFX_X32_SYSCALL_BIT : 0;
    for (uint32_t slot = 0; slot < PFX_SLOT_ARM_PRIVATE; slot++) {
      if (!find_syscall(abi, base + slot)) rules[slot] = rule_for(abi, base + slot, nullptr);
    }
    const pfx_rule unknown = rule_for(abi, base + nameless, nullptr);
    std::fill(rules + PFX_SLOT_ARM_PRIVATE, rules + PFX_SLOTS, unknown);

    for (const Syscall& syscall : syscalls_of(abi)) {
      if (syscall.has(Trait::ring_operation)) continue;
      pfx_rule rule = rule_for(abi, syscall.number, &syscall);
      const uint32_t slot = slot_of(syscall, rules, gate);
      if (syscall.subcall != 0 && !syscall.is_fault()) {
        const bool is_ipc = slot >= PFX_SLOT_IPC;
        rule.flags |= is_ipc ? PFX_RULE_IPC : PFX_RULE_SOCKETCALL;
        if (!is_ipc) rule.packed_arguments = socketcall_arguments.at(syscall.subcall);
      }
      rules[slot] = rule;
    }
  }

  void fill_operations(std::span<pfx_uring_rule> rules, Abi abi) {
    for (const Syscall& operation : syscalls_of(abi)) {
      if (!operation.has(Trait::ring_operation)) continue;
      const pfx_rule rule = rule_for(abi, operation.number, &operation);
      rules[operation.subcall] = {rule.entry_plan, rule.exit_plan, operation.subcall,
                                  (rule.flags & PFX_RULE_SELECTED) != 0,
                                  operation.has(Trait::sends_one_buffer)};
    }
    for (pfx_uring_rule& rule : rules) {
      if (rule.subcall == 0) rule = rules[PFX_URING_UNKNOWN];
    }
  }

  void fill_spans(std::span<pfx_span_plans, PFX_SLOTS> plans, const GateRules& rules, Abi abi,
                  pfx_gate gate) {
    std::ranges::fill(plans, pfx_span_plans{stack_plan()});
    for (const Syscall& syscall : syscalls_of(abi)) {
      if (syscall.has(Trait::ring_operation)) continue;
      CaptureOptions options = request_.needs.span_copies(abi, &syscall);
      options.stack_bytes = request_.needs.stack_bytes;
      const PlanStarts starts = plans_.compile(&syscall, options);
      plans[slot_of(syscall, rules, gate)] = {starts.entry, starts.exit};
    }
  }

  uint16_t stack_plan() {
    return plans_.compile(nullptr, {.memory = false, .stack_bytes = request_.needs.stack_bytes})
        .entry;
  }

  std::span<const pfx_op> ops() const { return plans_.table(); }

 private:
  bool selects(Abi abi, uint32_t number, const Syscall* syscall) const {
    const auto& passes = request_.filter.wants_syscall;
    if (passes && !passes(abi, number, syscall ? syscall->subcall : 0)) return false;
    if (request_.filter.first_test(abi, syscall) == PFX_CALL_DROPPED) return false;
    return request_.needs.summary_rows || (request_.streams() && request_.needs.calls(syscall));
  }

  // A call that is taken up at its exit has no duration.
  bool only_if_failed(const Syscall* syscall) const {
    const CaptureNeeds& needs = request_.needs;
    return needs.successes && !needs.successes(syscall) && !needs.summary_rows &&
           !needs.exact_times;
  }

  // The kernel counts for a summary and for a limit before it drops a call.
  bool only_of_sockets(const Syscall* syscall) const {
    const CaptureNeeds& needs = request_.needs;
    return needs.of_any_file && !needs.of_any_file(syscall) && !needs.summary_rows &&
           request_.call_limit == 0;
  }

  pfx_rule rule_for(Abi abi, uint32_t number, const Syscall* syscall) {
    pfx_rule rule{.flags = syscall ? flags_of(*syscall) : uint16_t{0}};
    if (syscall && request_.needs.has(SourceId::stacks)) rule.flags |= mapping_flags_of(*syscall);
    if (!selects(abi, number, syscall)) return rule;
    rule.first_test = request_.filter.first_test(abi, syscall);
    const bool waits_for_failure = rule.first_test == PFX_CALL_PASSES && only_if_failed(syscall);
    rule.flags |= waits_for_failure ? PFX_RULE_IF_FAILED : PFX_RULE_SELECTED;
    if (only_of_sockets(syscall)) rule.flags |= PFX_RULE_ONLY_SOCKETS;
    if (request_.streams()) {
      CaptureOptions options = request_.needs.copies_for(abi, syscall);
      options.stack_at_exit = request_.filter.decides_at_exit() && keeps_its_stack(syscall);
      const PlanStarts starts = plans_.compile(syscall, options);
      rule.entry_plan = starts.entry;
      rule.exit_plan = starts.exit;
    }
    return rule;
  }

  const CaptureRequest& request_;
  PlanCompiler plans_;
};

// sigreturn leaves the number -1 behind. An exec into another ABI leaves that ABI's execve on x86,
// and the old number behind the new gate on arm64.
void mark_ambiguous_exits(std::span<GateRules, PFX_GATES> rules) {
  for (size_t slot = 0; slot < PFX_SLOTS; slot++) {
    const auto execs = [&](const GateRules& gate) { return gate[slot].flags & PFX_RULE_EXECS; };
    const bool in_every_gate = slot == PFX_SLOT_UNKNOWN ||
                               (host_abi() == Abi::aarch64 && std::ranges::any_of(rules, execs));
    for (GateRules& gate : rules) {
      if (in_every_gate || execs(gate)) gate[slot].flags |= PFX_RULE_AMBIGUOUS_EXIT;
    }
  }
}

}  // namespace

Rules compile_rules(const CaptureRequest& request) {
  Rules rules;
  RuleCompiler compiler(request);
  for (const pfx_gate gate : {PFX_GATE_NATIVE, PFX_GATE_COMPAT, PFX_GATE_X32}) {
    if (const auto abi = abi_of_call(elf_machine(host_abi()), gate)) {
      compiler.fill(rules.gates[gate], *abi, gate);
      if (request.needs.span_copies)
        compiler.fill_spans(rules.span_plans[gate], rules.gates[gate], *abi, gate);
      if (request.needs.has(SourceId::io_uring))
        compiler.fill_operations(rules.uring.rules[gate], *abi);
    }
  }
  mark_ambiguous_exits(rules.gates);
  rules.uring.secret = std::random_device{}() | 1U;
  rules.stack_plan = compiler.stack_plan();
  rules.ops.assign(compiler.ops().begin(), compiler.ops().end());
  return rules;
}

}  // namespace pfx
