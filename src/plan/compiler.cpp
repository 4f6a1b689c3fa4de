#include "pfx/plan/compiler.hpp"

#include <algorithm>

#include "pfx/base/error.hpp"
#include "pfx/plan/awaited_file.hpp"
#include "pfx/plan/planner.hpp"

namespace pfx {

void CaptureOptions::merge(const CaptureOptions& other) {
  if (other.memory && !memory) {
    memory = true;
    string_limit = other.string_limit;
    data_limit = other.data_limit;
    style = other.style;
  } else if (other.memory) {
    data_limit = std::max(data_bytes(), other.data_bytes());
    string_limit = std::max(string_limit, other.string_limit);
    style.raw &= other.style.raw;
    style.dereference |= other.style.dereference;
    style.abbreviate &= other.style.abbreviate;
  }
  socket_bytes = std::max(socket_bytes, other.socket_bytes);
  if (other.descriptors) most_labels = std::max(descriptors ? most_labels : 0, other.most_labels);
  descriptors |= other.descriptors;
  all_descriptors |= other.all_descriptors;
  process_ids |= other.process_ids;
  paths |= other.paths;
  working_directory |= other.working_directory;
  root_directory |= other.root_directory;
  awaited_file |= other.awaited_file;
  registers |= other.registers;
  stack_bytes = std::max(stack_bytes, other.stack_bytes);
  dump_reads |= other.dump_reads;
  dump_writes |= other.dump_writes;
}

PlanCompiler::PlanCompiler() : table_(1) {}

PlanStarts PlanCompiler::compile(const Syscall* syscall, const CaptureOptions& options) {
  CaptureOptions bounded = options;
  bounded.string_limit = std::min(options.string_limit, max_string_limit);
  PlanAssembler assembler;
  const auto plan = [&](Phase phase) {
    Planner(bounded, phase, assembler)
        .plan(schema::descriptions[syscall ? syscall->description : 0]);
    if (syscall && options.awaited_file) plan_awaited_file(*syscall, phase, assembler);
    return share(assembler.finish());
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
