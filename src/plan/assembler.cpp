#include "pfx/plan/assembler.hpp"

#include <utility>

#include "pfx/base/error.hpp"

namespace pfx {
namespace {

constexpr uint16_t open_jump = 0x8000;
constexpr int32_t max_errno = 4095;

bool always_jumps(const pfx_op& op) {
  return op.code == PFX_OP_JUMP_EQUAL && op.a == op.b && op.immediate == 0;
}

uint8_t narrow_flag(const Operand& value) { return value.width == 4 ? PFX_OP_32_BIT : 0; }

}  // namespace

std::optional<uint64_t> Operand::constant() const {
  if (reg != PFX_REG_ZERO) return std::nullopt;
  return width == 4 ? static_cast<uint32_t>(immediate) : static_cast<uint64_t>(int64_t{immediate});
}

void PlanAssembler::close(const Mark& start) {
  next_temporary_ = start.next_temporary;
  if (captures_ == start.captures) ops_.resize(start.size);
  for (size_t index = start.size; index < ops_.size(); ++index) {
    if (may_jump(ops_[index]) && ops_[index].jump == open_jump) aim(index, here());
  }
}

std::vector<pfx_op> PlanAssembler::cut(const Mark& start) {
  close(start);
  std::vector<pfx_op> stretch(ops_.begin() + static_cast<ptrdiff_t>(start.size), ops_.end());
  ops_.resize(start.size);
  return stretch;
}

void PlanAssembler::append(std::span<const pfx_op> ops) {
  ops_.insert(ops_.end(), ops.begin(), ops.end());
}

PlanAssembler::Mark PlanAssembler::begin_if_success() {
  const Mark start = mark();
  jump(PFX_OP_JUMP_NOT_LESS, {PFX_REG_RESULT}, {PFX_REG_ZERO, -max_errno});
  return start;
}

void PlanAssembler::close_if_success(const Mark& start) {
  close(start);
  if (here() != start.size + 2) return;
  ops_[start.size] = ops_.back();
  ops_[start.size].flags |= PFX_OP_IF_SUCCESS;
  ops_.pop_back();
}

uint8_t PlanAssembler::temporary() {
  if (next_temporary_ == PFX_REGISTERS) throw Error("a syscall's description is nested too deeply");
  return next_temporary_++;
}

Operand PlanAssembler::number(uint64_t value) {
  const auto low = static_cast<int32_t>(value);
  if (value == static_cast<uint64_t>(int64_t{low})) return {PFX_REG_ZERO, low};
  if (value >> 32 == 0) return {PFX_REG_ZERO, low, 4};
  const Operand half_word{PFX_REG_ZERO, 1 << 16};
  const Operand high = calculate(PFX_OP_MULTIPLY, number((value - low) >> 32), half_word);
  assign(high.reg, PFX_OP_MULTIPLY, high, half_word);
  return {high.reg, low};
}

uint8_t PlanAssembler::in_register(const Operand& value) {
  if (value.immediate == 0 && value.width != 4) return value.reg;
  const uint8_t target = temporary();
  ops_.push_back({.code = PFX_OP_ADD,
                  .flags = narrow_flag(value),
                  .target = target,
                  .a = PFX_REG_ZERO,
                  .b = value.reg,
                  .immediate = value.immediate});
  return target;
}

Operand PlanAssembler::sign_extended(const Operand& value) {
  if (!value.is_signed || value.width == 8) return value;
  const Operand sign = calculate(PFX_OP_AND, value, number(uint64_t{1} << (8 * value.width - 1)));
  assign(sign.reg, PFX_OP_ADD, sign, sign);
  assign(sign.reg, PFX_OP_SUBTRACT, value, sign);
  return sign;
}

Operand PlanAssembler::calculate(pfx_opcode code, const Operand& left, const Operand& right) {
  const uint8_t target = temporary();
  assign(target, code, left, right);
  return {target};
}

void PlanAssembler::assign(uint8_t target, pfx_opcode code, const Operand& left,
                           const Operand& right) {
  // One flag cuts both sides, which suits any that fit in 32 bits.
  const bool narrow = left.width == 4 && left.immediate == 0 &&
                      (right.width == 4 || right.constant().value_or(UINT64_MAX) <= UINT32_MAX);
  const uint8_t spare = next_temporary_;
  const uint8_t a = narrow ? left.reg : in_register(left);
  const Operand b = narrow || right.width != 4 ? right : Operand{in_register(right)};
  ops_.push_back({.code = static_cast<uint8_t>(code),
                  .flags = narrow ? narrow_flag(left) : uint8_t{0},
                  .target = target,
                  .a = a,
                  .b = b.reg,
                  .immediate = b.immediate});
  next_temporary_ = spare;
}

size_t PlanAssembler::jump(pfx_opcode code, const Operand& left, const Operand& right) {
  assign(0, code, left, right);
  ops_.back().jump = open_jump;
  return here() - 1;
}

size_t PlanAssembler::load(uint8_t target, uint8_t base, int32_t offset, unsigned width) {
  ops_.push_back({.code = PFX_OP_LOAD,
                  .target = target,
                  .a = base,
                  .b = PFX_REG_ZERO,
                  .jump = open_jump,
                  .offset = offset,
                  .scale = width});
  return here() - 1;
}

void PlanAssembler::aim(size_t jump, size_t target) {
  ops_[jump].jump = static_cast<uint16_t>(target - jump);
}

void PlanAssembler::copy(pfx_opcode code, uint8_t base, const Operand& count, uint32_t scale,
                         uint32_t limit) {
  if (limit == 0 || count.constant() == 0) return;
  ops_.push_back({.code = static_cast<uint8_t>(code),
                  .flags = narrow_flag(count),
                  .a = base,
                  .b = count.reg,
                  .immediate = count.immediate,
                  .scale = scale,
                  .limit = limit});
  ++captures_;
}

void PlanAssembler::copy_data(uint8_t base, const Operand& length, uint16_t of_any_file,
                              uint32_t of_socket) {
  if (length.constant() == 0) return;
  copy(PFX_OP_COPY, base, length, 1, of_socket);
  ops_.back().flags |= PFX_OP_WITHIN_ALLOWANCE;
  ops_.back().jump = of_any_file;
}

void PlanAssembler::scan(pfx_opcode code, uint8_t base, const Operand& count, uint32_t scale,
                         uint32_t most, uint8_t context) {
  copy(code, base, count, scale, most * scale);
  ops_.back().target = context;
}

void PlanAssembler::describe(uint8_t number, pfx_opcode code) {
  ops_.push_back({.code = static_cast<uint8_t>(code), .a = number, .b = PFX_REG_ZERO});
  ++captures_;
}

Operand PlanAssembler::store_registers() {
  const uint8_t target = temporary();
  ops_.push_back(
      {.code = PFX_OP_REGISTERS, .target = target, .a = PFX_REG_ZERO, .b = PFX_REG_ZERO});
  ++captures_;
  return {target};
}

std::vector<pfx_op> PlanAssembler::finish() {
  close({0, 0, PFX_REG_TEMP0});
  captures_ = 0;
  // Backwards, so that a jump to a jump to the end is seen to lead there too.
  const auto ends = [&](size_t index) {
    return index == ops_.size() || (always_jumps(ops_[index]) && ops_[index].jump == 0);
  };
  for (size_t index = ops_.size(); index-- > 0;) {
    pfx_op& op = ops_[index];
    if (ends(index + 1)) op.flags |= PFX_OP_LAST;
    if (!may_jump(op)) continue;
    const size_t target = index + static_cast<int16_t>(op.jump);
    op.jump = target > index && ends(target) ? 0 : static_cast<uint16_t>(target + 1);
  }
  return std::exchange(ops_, {});
}

}  // namespace pfx
