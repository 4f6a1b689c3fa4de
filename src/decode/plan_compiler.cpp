#include "pfx/decode/plan_compiler.hpp"

#include <algorithm>

#include "pfx/base/error.hpp"
#include "pfx/decode/planner.hpp"

namespace pfx {

PlanCompiler::PlanCompiler() : table_(1) {}

PlanStarts PlanCompiler::compile(const Syscall* syscall, const CaptureOptions& options) {
  CaptureOptions bounded = options;
  bounded.string_limit = std::min(options.string_limit, max_string_limit);
  PlanCode code;
  const auto plan = [&](Phase phase) {
    Planner(bounded, phase, code).plan(schema::descriptions[syscall ? syscall->description : 0]);
    return share(code.finish());
  };
  return {plan(Phase::entry), plan(Phase::exit)};
}

uint16_t PlanCompiler::share(std::span<const pfx_op> plan) {
  if (plan.empty()) return 0;
  const auto start = static_cast<uint16_t>(table_.size());
  const auto [known, is_new] =
      starts_.try_emplace(std::string(as_text(std::as_bytes(plan))), start);
  if (!is_new) return known->second;
  if (table_.size() + plan.size() > PFX_MAX_OPS) {
    throw Error("these options need too many capture operations; trace fewer syscalls with -e");
  }
  for (pfx_op op : plan) {
    if (may_jump(op) && op.jump) op.jump = static_cast<uint16_t>(op.jump + start - 1);
    table_.push_back(op);
  }
  return start;
}

}  // namespace pfx
