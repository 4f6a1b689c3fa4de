#include "pfx/symbols/cfi_rule.hpp"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include <cstdlib>
#include <memory>

namespace pfx {
namespace {

using Expression = CfiRule::Expression;

constexpr size_t max_operations = 64;

// Folds the many spellings of "a register plus an offset" and of a constant into one each.
CfiRule::Operation normalised(const Dwarf_Op& op) {
  const auto within = [&](unsigned first, unsigned last) {
    return op.atom >= first && op.atom <= last;
  };
  const uint64_t atom = op.atom;
  if (within(DW_OP_breg0, DW_OP_breg31)) return {DW_OP_bregx, atom - DW_OP_breg0, op.number};
  if (within(DW_OP_reg0, DW_OP_reg31)) return {DW_OP_regx, atom - DW_OP_reg0, 0};
  if (within(DW_OP_lit0, DW_OP_lit31)) return {DW_OP_constu, atom - DW_OP_lit0, 0};
  if (within(DW_OP_const1u, DW_OP_consts)) return {DW_OP_constu, op.number, 0};
  return {op.atom, op.number, op.number2};
}

Expression expression_from(const Dwarf_Op* operations, size_t count) {
  Expression expression;
  if (count > max_operations) return {{DW_OP_lo_user, 0, 0}};
  for (const Dwarf_Op& op : std::span(operations, count)) expression.push_back(normalised(op));
  return expression;
}

std::optional<uint64_t> combine(uint8_t code, uint64_t left, uint64_t right) {
  const auto order = static_cast<int64_t>(left) <=> static_cast<int64_t>(right);
  switch (code) {
    case DW_OP_plus:
      return left + right;
    case DW_OP_minus:
      return left - right;
    case DW_OP_mul:
      return left * right;
    case DW_OP_and:
      return left & right;
    case DW_OP_or:
      return left | right;
    case DW_OP_shl:
      return right < 64 ? left << right : 0;
    case DW_OP_shr:
      return right < 64 ? left >> right : 0;
    case DW_OP_ge:
      return std::is_gteq(order);
    case DW_OP_gt:
      return std::is_gt(order);
    case DW_OP_le:
      return std::is_lteq(order);
    case DW_OP_lt:
      return std::is_lt(order);
    default:
      return std::nullopt;
  }
}

// Evaluates the branch-free expressions that compilers and hand-written CFI use.
Step evaluate(const Expression& expression, const Registers& registers, const StackCopy& stack,
              uint64_t frame_address, uint64_t& result) {
  const Cpu& cpu = *registers.cpu;
  std::array<uint64_t, max_operations> values;
  size_t depth = 0;
  for (const auto& [code, first, second] : expression) {
    if (code == DW_OP_bregx) {
      if (first >= cpu.register_count) return Step::unknown;
      values[depth++] = registers.value[first] + second;
    } else if (code == DW_OP_call_frame_cfa) {
      values[depth++] = frame_address;
    } else if (code == DW_OP_constu) {
      values[depth++] = first;
    } else if (depth == 0) {
      return Step::unknown;
    } else if (uint64_t& top = values[depth - 1]; code == DW_OP_plus_uconst) {
      top += first;
    } else if (code == DW_OP_deref) {
      const auto word = stack.read(cpu.truncate(top), cpu.word_size);
      if (!word) return Step::beyond_copy;
      top = *word;
    } else if (code == DW_OP_drop) {
      --depth;
    } else {
      const auto combined = depth > 1 ? combine(code, values[depth - 2], top) : std::nullopt;
      if (!combined) return Step::unknown;
      values[--depth - 1] = *combined;
    }
  }
  if (depth == 0) return Step::unknown;
  result = cpu.truncate(values[depth - 1]);
  return Step::caller;
}

}  // namespace

std::optional<CfiRule> CfiRule::find(Dwarf_CFI* frames, const Cpu& cpu, uint64_t address) {
  Dwarf_Frame* found = nullptr;
  if (!frames || dwarf_cfi_addrframe(frames, address, &found) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> frame(found, std::free);

  CfiRule rule;
  const int return_address = dwarf_frame_info(found, nullptr, nullptr, &rule.signal_frame_);
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (return_address < 0 || return_address >= cpu.register_count ||
      dwarf_frame_cfa(found, &operations, &count) != 0 || count == 0) {
    return std::nullopt;
  }
  rule.return_address_ = static_cast<uint8_t>(return_address);
  rule.frame_address_ = expression_from(operations, count);

  for (uint8_t number = 0; number < cpu.register_count; ++number) {
    std::array<Dwarf_Op, 3> room{};
    if (dwarf_frame_register(found, number, room.data(), &operations, &count) != 0) continue;
    if (count != 0) {
      rule.add_register(number, expression_from(operations, count));
    } else if (operations && number == return_address) {
      // Other undefined registers keep their values: libdw reports x86_64's rbx as one.
      rule.outermost_ = true;
    }
  }
  return rule;
}

void CfiRule::add_register(uint8_t number, Expression location) {
  const Operation last = location.back();
  if (location.front().code == DW_OP_call_frame_cfa &&
      (location.size() == 1 || (location.size() == 2 && last.code == DW_OP_plus_uconst))) {
    saved_.push_back({number, location.size() == 1 ? 0 : static_cast<int64_t>(last.first)});
    return;
  }
  if (last.code == DW_OP_regx) {
    location.back() = {DW_OP_bregx, last.first, 0};
  } else if (last.code == DW_OP_stack_value) {
    location.pop_back();
  } else {
    location.push_back({DW_OP_deref, 0, 0});
  }
  computed_.push_back({number, std::move(location)});
}

Step CfiRule::apply(Registers& registers, const StackCopy& stack) const {
  if (outermost_) return Step::outermost;
  const Cpu& cpu = *registers.cpu;
  uint64_t frame_address = 0;
  const Step found = evaluate(frame_address_, registers, stack, 0, frame_address);
  if (found != Step::caller) return found;

  Registers caller = registers;
  caller.sp() = frame_address;
  // Any other register that cannot be read was popped already, or is not needed to go on.
  for (const auto& [number, offset] : saved_) {
    if (const auto word = stack.read(frame_address + offset, cpu.word_size)) {
      caller.value[number] = *word;
    } else if (number == return_address_) {
      return Step::beyond_copy;
    }
  }
  for (const auto& [number, value] : computed_) {
    const Step step = evaluate(value, registers, stack, frame_address, caller.value[number]);
    if (step != Step::caller && number == return_address_) return step;
  }
  caller.pc = caller.value[return_address_];
  registers = caller;
  return Step::caller;
}

void CfiRule::derive_stack_pointer(Registers& registers) const {
  const Cpu& cpu = *registers.cpu;
  const auto record = std::ranges::find(saved_, cpu.frame_pointer, &Saved::number);
  const Operation& base = frame_address_.front();
  if (record != saved_.end() && frame_address_.size() == 1 && base.first == cpu.stack_pointer) {
    registers.sp() = registers.fp() - record->offset - base.second;
  }
}

}  // namespace pfx
