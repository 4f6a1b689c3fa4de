// The planner's arithmetic: expressions as operations on registers.
#include <bit>
#include <utility>

#include "pfx/decode/planner.hpp"

namespace pfx {

using namespace schema;

namespace {

constexpr Operand one{PFX_REG_ZERO, 1};
constexpr Operand unbounded{PFX_REG_ZERO, INT32_MAX};

}  // namespace

Planner::Site Planner::site_of(const Node& field) const {
  Site site = frames_.at(field.variety);
  site.offset += static_cast<int32_t>(field.a);
  site.width = field.width;
  site.field_size = field.b;
  return site;
}

std::optional<Operand> Planner::number_at(const Site& site, unsigned width) {
  if (!site.in_memory) return compute(site.source);
  const uint8_t target = code_.temporary();
  code_.load(target, site.base, site.offset, site.width ? site.width : width);
  return Operand{target};
}

Operand Planner::upper_bound(NodeId id) {
  const Node& node = nodes[id];
  const PlanCode::Mark start = code_.mark();
  if (const auto value = compute(id)) return *value;
  code_.close(start);
  if (node.kind != Kind::binary || node.as<Operator>() != Operator::min) return unbounded;
  const Operand left = upper_bound(node.a);
  const Operand right = upper_bound(node.b);
  if (left.constant() == unbounded.constant()) return right;
  if (right.constant() == unbounded.constant()) return left;
  return code_.calculate(PFX_OP_MIN, left, right);
}

std::optional<Operand> Planner::compute(NodeId id) {
  const Node& node = nodes[id];
  const bool is_signed = node.has(Flag::is_signed);
  if (phase_ == Phase::entry && node.kind != Kind::binary && node.holds & holds_result) return {};
  switch (node.kind) {
    case Kind::number:
      return code_.number(value_of(node));
    case Kind::argument: {
      const auto reg = static_cast<uint8_t>(PFX_REG_ARG0 + node.a);
      if (node.has(Flag::pair)) {
        const Operand next{static_cast<uint8_t>(reg + 1)};
        return code_.calculate(PFX_OP_ADD, {reg},
                               code_.calculate(PFX_OP_MULTIPLY, next, code_.number(1ULL << 32)));
      }
      if (node.width >= 4) return Operand{reg, 0, node.width, is_signed};
      const Operand mask = code_.number(zero_extend(UINT64_MAX, node.width));
      return Operand{code_.calculate(PFX_OP_AND, {reg}, mask).reg, 0, node.width, is_signed};
    }
    case Kind::field:
      return Operand{number_at(site_of(node), 0).value_or(Operand{}).reg, 0, node.width, is_signed};
    case Kind::field_address:
      return Operand{site_of(node).base, site_of(node).offset};
    case Kind::load: {
      const auto address = compute(node.a);
      if (!address) return {};
      const uint8_t base = code_.in_register(*address);
      const uint8_t target = code_.calculate(PFX_OP_ADD, {}, {}).reg;
      const size_t load = code_.load(target, base, static_cast<int32_t>(node.b), node.width);
      code_.aim(load, code_.here());
      return Operand{target, 0, node.width, is_signed};
    }
    case Kind::binary:
      return compute_binary(node);
    case Kind::netlink: {
      const auto descriptor = compute(node.a);
      if (!descriptor) return {};
      const Operand number{descriptor->immediate ? code_.in_register(*descriptor)
                                                 : descriptor->reg};
      return code_.calculate(PFX_OP_NETLINK, number, {});
    }
    case Kind::in_phase:
      return node.as<Phase>() == phase_ ? compute(node.a) : std::nullopt;
    case Kind::result:
      return Operand{PFX_REG_RESULT};
    case Kind::failed: {
      if (succeeded_) return Operand{};
      const Operand failed = code_.calculate(PFX_OP_ADD, {}, one);
      const PlanCode::Mark start = code_.begin_if_success();
      code_.assign(failed.reg, PFX_OP_ADD, {}, {});
      code_.aim(start.size, code_.here());
      return failed;
    }
    case Kind::verbose:
      return code_.number(!options_.style.abbreviate);
    case Kind::string_limit:
      return code_.number(options_.string_limit);
    case Kind::own_value: {
      if (!own_site_ || (own_site_->in_memory && !own_site_->width)) return {};
      const Site* const site = std::exchange(own_site_, nullptr);  // its source may say `value` too
      const auto value = number_at(*site, 8);
      own_site_ = site;
      return value;
    }
    case Kind::stack_pointer:
      if (phase_ == Phase::exit) return {};
      return code_.store_registers();
    default:
      return {};
  }
}

size_t Planner::jump_unless(const Node& comparison, Operand left, Operand right) {
  const auto kind = comparison.as<Operator>();
  const bool equality = kind == Operator::equal || kind == Operator::not_equal;
  const bool holds_if_true = kind == Operator::equal || kind == Operator::less;
  if (equality && left.width == 4 && left.is_signed && right.constant() && right.width == 8) {
    right.width = 4;
  } else {
    left = code_.sign_extended(left);
    right = code_.sign_extended(right);
  }
  if (equality) {
    return code_.jump(holds_if_true ? PFX_OP_JUMP_NOT_EQUAL : PFX_OP_JUMP_EQUAL, left, right);
  }
  if (!comparison.has(Flag::is_signed)) {
    return code_.jump(holds_if_true ? PFX_OP_JUMP_NOT_LESS : PFX_OP_JUMP_LESS, left, right);
  }
  const Operand sign = code_.calculate(PFX_OP_SUBTRACT, left, right);
  code_.assign(sign.reg, PFX_OP_SHIFT_RIGHT, sign, code_.number(63));
  return code_.jump(holds_if_true ? PFX_OP_JUMP_EQUAL : PFX_OP_JUMP_NOT_EQUAL, sign, {});
}

std::optional<Operand> Planner::compute_binary(const Node& binary) {
  // The result takes the first temporary, so that those of the operands can be used again.
  const uint8_t target = code_.temporary();
  const PlanCode::Mark start = code_.mark();
  const auto left = compute(binary.a);
  const auto right = compute(binary.b);
  const auto kind = binary.as<Operator>();
  const auto known_left = left ? left->constant() : std::nullopt;
  const auto known_right = right ? right->constant() : std::nullopt;
  if (known_left && known_right) return code_.number(apply(binary, *known_left, *known_right));
  for (const auto& known : {known_left, known_right}) {
    if (known && kind == Operator::both && *known == 0) return Operand{};
    if (known && kind == Operator::any && *known != 0) return one;
  }
  if (!left || !right) return {};

  const auto assign = [&](pfx_opcode code, const Operand& first, const Operand& second) {
    code_.assign(target, code, first, second);
  };
  const auto assign_signed = [&](pfx_opcode code) {
    const Operand first = code_.sign_extended(*left);
    assign(code, first, code_.sign_extended(*right));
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
      assign(PFX_OP_SHIFT_RIGHT, *left, code_.number(std::countr_zero(known_right.value_or(1))));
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
      assign(PFX_OP_MULTIPLY, *left, code_.number(uint64_t{1} << (known_right.value_or(0) & 63)));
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
             code_.calculate(PFX_OP_MIN, *right, one));
      assign(PFX_OP_MIN, {target}, one);
      break;
    default:
      assign(PFX_OP_ADD, {}, {});
      const size_t skip = jump_unless(binary, *left, *right);
      assign(PFX_OP_ADD, {}, one);
      code_.aim(skip, code_.here());
  }
  code_.release_temporaries(start);
  return Operand{target};
}

}  // namespace pfx
