// The planner's arithmetic: expressions as operations on registers.
#include <bit>
#include <utility>

#include "pfx/plan/planner.hpp"

namespace pfx {

using namespace schema;

namespace {

constexpr Operand one{PFX_REG_ZERO, 1};
constexpr Operand unbounded{PFX_REG_ZERO, INT32_MAX};

}  // namespace

Planner::Site Planner::site_of(view::Field field) const {
  Site site = frames_.at(field.level());
  site.offset += static_cast<int32_t>(field.offset());
  site.width = field.width();
  site.field_size = field.size();
  return site;
}

std::optional<Operand> Planner::number_at(const Site& site, unsigned width) {
  if (!site.in_memory) return compute(site.source);
  const uint8_t target = assembler_.temporary();
  assembler_.load(target, site.base, site.offset, site.width ? site.width : width);
  return Operand{target};
}

Operand Planner::upper_bound(NodeId id) {
  const Node& node = nodes[id];
  const PlanAssembler::Mark start = assembler_.mark();
  if (const auto value = compute(id)) return *value;
  assembler_.close(start);
  if (node.kind != Kind::binary || view::Binary(node).operation() != Operator::min)
    return unbounded;
  const Operand left = upper_bound(view::Binary(node).left());
  const Operand right = upper_bound(view::Binary(node).right());
  if (left.constant() == unbounded.constant()) return right;
  if (right.constant() == unbounded.constant()) return left;
  return assembler_.calculate(PFX_OP_MIN, left, right);
}

std::optional<Operand> Planner::compute(NodeId id) {
  const Node& node = nodes[id];
  const bool is_signed = node.has(Flag::is_signed);
  if (phase_ == Phase::entry && node.kind != Kind::binary && node.holds & holds_result) return {};
  switch (node.kind) {
    case Kind::number:
      return assembler_.number(value_of(node));
    case Kind::argument: {
      const auto reg = static_cast<uint8_t>(PFX_REG_ARG0 + view::Argument(node).index());
      if (node.has(Flag::pair)) {
        const Operand next{static_cast<uint8_t>(reg + 1)};
        return assembler_.calculate(
            PFX_OP_ADD, {reg},
            assembler_.calculate(PFX_OP_MULTIPLY, next, assembler_.number(1ULL << 32)));
      }
      if (node.width >= 4) return Operand{reg, 0, node.width, is_signed};
      const Operand mask = assembler_.number(zero_extend(UINT64_MAX, node.width));
      return Operand{assembler_.calculate(PFX_OP_AND, {reg}, mask).reg, 0, node.width, is_signed};
    }
    case Kind::field:
      return Operand{number_at(site_of(node), 0).value_or(Operand{}).reg, 0, node.width, is_signed};
    case Kind::field_address:
      return Operand{site_of(node).base, site_of(node).offset};
    case Kind::load: {
      const auto address = compute(view::Load(node).address());
      if (!address) return {};
      const uint8_t base = assembler_.in_register(*address);
      const uint8_t target = assembler_.calculate(PFX_OP_ADD, {}, {}).reg;
      const auto offset = static_cast<int32_t>(view::Load(node).offset());
      const size_t load = assembler_.load(target, base, offset, node.width);
      assembler_.aim(load, assembler_.here());
      return Operand{target, 0, node.width, is_signed};
    }
    case Kind::binary:
      return compute_binary(node);
    case Kind::netlink: {
      const auto descriptor = compute(view::Netlink(node).descriptor());
      if (!descriptor) return {};
      const Operand number{descriptor->immediate ? assembler_.in_register(*descriptor)
                                                 : descriptor->reg};
      return assembler_.calculate(PFX_OP_NETLINK, number, {});
    }
    case Kind::in_phase:
      if (view::InPhase(node).phase() != phase_) return {};
      return compute(view::InPhase(node).operand());
    case Kind::result:
      return Operand{PFX_REG_RESULT};
    case Kind::failed: {
      if (succeeded_) return Operand{};
      const Operand failed = assembler_.calculate(PFX_OP_ADD, {}, one);
      const PlanAssembler::Mark start = assembler_.begin_if_success();
      assembler_.assign(failed.reg, PFX_OP_ADD, {}, {});
      assembler_.aim(start.size, assembler_.here());
      return failed;
    }
    case Kind::verbose:
      return assembler_.number(!options_.style.abbreviate);
    case Kind::string_limit:
      return assembler_.number(options_.string_limit);
    case Kind::own_value: {
      if (!own_site_ || (own_site_->in_memory && !own_site_->width)) return {};
      const Site* const site = std::exchange(own_site_, nullptr);  // its source may say `value` too
      const auto value = number_at(*site, 8);
      own_site_ = site;
      return value;
    }
    case Kind::stack_pointer:
      if (phase_ == Phase::exit) return {};
      return assembler_.store_registers();
    default:
      return {};
  }
}

size_t Planner::jump_unless(view::Binary comparison, Operand left, Operand right) {
  const auto kind = comparison.operation();
  const bool equality = kind == Operator::equal || kind == Operator::not_equal;
  const bool holds_if_true = kind == Operator::equal || kind == Operator::less;
  if (equality && left.width == 4 && left.is_signed && right.constant() && right.width == 8) {
    right.width = 4;
  } else {
    left = assembler_.sign_extended(left);
    right = assembler_.sign_extended(right);
  }
  if (equality) {
    return assembler_.jump(holds_if_true ? PFX_OP_JUMP_NOT_EQUAL : PFX_OP_JUMP_EQUAL, left, right);
  }
  if (!comparison.has(Flag::is_signed)) {
    return assembler_.jump(holds_if_true ? PFX_OP_JUMP_NOT_LESS : PFX_OP_JUMP_LESS, left, right);
  }
  const Operand sign = assembler_.calculate(PFX_OP_SUBTRACT, left, right);
  assembler_.assign(sign.reg, PFX_OP_SHIFT_RIGHT, sign, assembler_.number(63));
  return assembler_.jump(holds_if_true ? PFX_OP_JUMP_EQUAL : PFX_OP_JUMP_NOT_EQUAL, sign, {});
}

std::optional<Operand> Planner::compute_binary(view::Binary binary) {
  // The result takes the first temporary, so that those of the operands can be used again.
  const uint8_t target = assembler_.temporary();
  const PlanAssembler::Mark start = assembler_.mark();
  const auto left = compute(binary.left());
  const auto right = compute(binary.right());
  const auto kind = binary.operation();
  const auto known_left = left ? left->constant() : std::nullopt;
  const auto known_right = right ? right->constant() : std::nullopt;
  if (known_left && known_right) return assembler_.number(apply(binary, *known_left, *known_right));
  for (const auto& known : {known_left, known_right}) {
    if (known && kind == Operator::both && *known == 0) return Operand{};
    if (known && kind == Operator::any && *known != 0) return one;
  }
  if (!left || !right) return {};

  const auto assign = [&](pfx_opcode code, const Operand& first, const Operand& second) {
    assembler_.assign(target, code, first, second);
  };
  const auto assign_signed = [&](pfx_opcode code) {
    const Operand first = assembler_.sign_extended(*left);
    assign(code, first, assembler_.sign_extended(*right));
  };
  switch (kind) {
    case Operator::add:
      assign_signed(PFX_OP_ADD);
      break;
    case Operator::subtract:
      assign_signed(PFX_OP_SUBTRACT);
      break;
    case Operator::multiply:
      assign(PFX_OP_MULTIPLY, *left, *right);
      break;
    case Operator::divide:
      if (!std::has_single_bit(known_right.value_or(0))) return {};
      assign(PFX_OP_SHIFT_RIGHT, *left,
             assembler_.number(std::countr_zero(known_right.value_or(1))));
      break;
    case Operator::bit_and:
      assign(PFX_OP_AND, *left,
             left->width == 4 && known_right ? Operand{PFX_REG_ZERO, right->immediate, 4} : *right);
      break;
    case Operator::bit_or:
      assign(PFX_OP_AND, *left, *right);
      assign(PFX_OP_SUBTRACT, *left, {target});
      assign(PFX_OP_ADD, {target}, *right);
      break;
    case Operator::shift_left:
      assign(PFX_OP_MULTIPLY, *left,
             assembler_.number(uint64_t{1} << (known_right.value_or(0) & 63)));
      break;
    case Operator::shift_right:
      assign(PFX_OP_SHIFT_RIGHT, *left, *right);
      break;
    case Operator::min:
      assign(PFX_OP_MIN, *left, *right);
      break;
    case Operator::both:
    case Operator::any:
      assign(PFX_OP_MIN, *left, one);
      assign(kind == Operator::both ? PFX_OP_AND : PFX_OP_ADD, {target},
             assembler_.calculate(PFX_OP_MIN, *right, one));
      assign(PFX_OP_MIN, {target}, one);
      break;
    default:
      assign(PFX_OP_ADD, {}, {});
      const size_t skip = jump_unless(binary, *left, *right);
      assign(PFX_OP_ADD, {}, one);
      assembler_.aim(skip, assembler_.here());
  }
  assembler_.release_temporaries(start);
  return Operand{target};
}

}  // namespace pfx
