#include "pfx/decode/planner.hpp"

#include <algorithm>
#include <utility>

namespace pfx {

using namespace schema;

namespace {

constexpr size_t longest_chain = 4;  // of comparisons; more cases are halved first

struct Case {
  uint64_t key;
  size_t body;
};

bool same_code(const std::vector<pfx_op>& left, const std::vector<pfx_op>& right) {
  return std::ranges::equal(std::as_bytes(std::span(left)), std::as_bytes(std::span(right)));
}

// Jumps on the subject's value, and notes for each jump the body that it is to reach.
void dispatch(PlanCode& code, const Operand& subject, std::span<const Case> cases,
              std::vector<std::vector<size_t>>& jumps_to) {
  const auto compare = [&](pfx_opcode opcode, uint64_t key) {
    const PlanCode::Mark start = code.mark();
    const size_t jump = code.jump(opcode, subject, code.number(key));
    code.release_temporaries(start);
    return jump;
  };
  if (cases.size() <= longest_chain) {
    for (const Case& each : cases)
      jumps_to[each.body].push_back(compare(PFX_OP_JUMP_EQUAL, each.key));
    jumps_to[0].push_back(code.jump());
    return;
  }
  const size_t half = cases.size() / 2;
  const size_t to_upper = compare(PFX_OP_JUMP_NOT_LESS, cases[half].key);
  dispatch(code, subject, cases.first(half), jumps_to);
  code.aim(to_upper, code.here());
  dispatch(code, subject, cases.subspan(half), jumps_to);
}

}  // namespace

Planner::Planner(const CaptureOptions& options, Phase phase, PlanCode& code)
    : options_(options),
      phase_(phase),
      code_(code),
      wanted_holds_((options.memory && !options.style.raw ? holds_pointer : 0) |
                    (options.descriptors ? holds_descriptor : 0) |
                    (options.paths ? holds_path : 0) |
                    (options.dump_reads || options.dump_writes ? holds_data : 0)) {}

void Planner::plan(const Description& description) {
  const uint32_t stack_bytes =
      options_.stack_at_exit == (phase_ == Phase::exit) ? options_.stack_bytes : 0;
  if (stack_bytes || (phase_ == Phase::entry && (options_.registers || options_.stack_bytes))) {
    const Operand stack = code_.store_registers();
    code_.copy(PFX_OP_STACK, stack.reg, code_.number(stack_bytes), 1, stack_bytes);
  }
  visit(description.arguments, {});
  const Site result{Phase::exit, result_node};
  own_site_ = &result;
  visit_on_success(description.outcome, result);
  own_site_ = nullptr;
}

bool Planner::wants(const Node& node, const Site& site) const {
  if (!(node.holds & wanted_holds_)) return false;
  return site.phase == phase_ || (phase_ == Phase::exit && node.holds & holds_exit);
}

bool Planner::dumps(const Site& site) const {
  return site.phase == Phase::exit ? options_.dump_reads : options_.dump_writes;
}

void Planner::visit(NodeId id, const Site& site, Reach reach) {
  if (id == 0 || (reach == Reach::within && !wants(nodes[id], site))) return;
  const PlanCode::Mark start = code_.mark();
  visit_wanted(nodes[id], site, reach);
  code_.close(start);
}

void Planner::visit_on_success(NodeId id, const Site& site, Reach reach) {
  if (phase_ == Phase::entry || id == 0) return;
  if (succeeded_) return visit(id, site, reach);
  const PlanCode::Mark start = code_.begin_if_success();
  succeeded_ = true;
  visit(id, site, reach);
  succeeded_ = false;
  code_.close_if_success(start);
}

void Planner::visit_wanted(const Node& node, const Site& site, Reach reach) {
  switch (node.kind) {
    case Kind::choice:
      return visit_choice(node, site, reach);
    case Kind::select:
      return visit_select(node, site, reach);
    case Kind::block:
      for (const NodeId member : members_of(node)) visit(member, site);
      return;
    case Kind::member:
      return visit_member(node, site);
    case Kind::at_exit: {
      if (!site.in_memory) return visit(node.a, site);
      Site after = site;
      after.phase = Phase::exit;
      return visit_on_success(node.a, after);
    }
    case Kind::formatter:
      return visit(node.a, site, reach);
    case Kind::then:
    case Kind::outcome:
    case Kind::either:
      visit(node.a, site, reach);
      return visit(node.b, site);
    case Kind::sharing: {
      const auto total = compute(node.b);
      const uint8_t outer = budget_;
      if (total) budget_ = code_.calculate(PFX_OP_ADD, *total, {}).reg;
      visit(node.a, site, reach);
      budget_ = outer;
      return;
    }
    case Kind::array:
      return visit_array(node, site, reach);
    case Kind::text:
      if (reach == Reach::copied) copy_text(node, site);
      return;
    default:
      break;
  }

  if (reach == Reach::copied) {
    const bool stated = node.kind == Kind::structure && node.b;
    const uint32_t size = fixed_size(node);
    code_.copy(PFX_OP_COPY, site.base, stated ? upper_bound(node.b) : code_.number(size), 1,
               stated ? max_struct_bytes : size);
  }
  if (!wants(node, site)) return;
  if (node.kind == Kind::pointer) {
    visit_pointer(node, site);
  } else if (node.kind == Kind::structure) {
    const Site outer = std::exchange(frames_.at(node.variety), site);
    visit(node.a, site);
    frames_[node.variety] = outer;
  } else if (node.kind == Kind::group || node.kind == Kind::macro) {
    visit(node.a, site);
  } else if (node.kind == Kind::enumeration) {
    visit(node.c, site);
  } else if (node.kind == Kind::descriptor) {
    const auto number = number_at(site, node.width);
    if (number) code_.describe(number->immediate ? code_.in_register(*number) : number->reg);
  }
}

void Planner::visit_member(const Node& member, const Site& site) {
  if (member.has(Flag::verbose) && options_.style.abbreviate) return;
  const Node& source = nodes[member.c];
  Site inner = source.kind == Kind::field ? site_of(source) : Site{.source = member.c};
  inner.phase = site.phase;
  const Site* const outer = own_site_;
  if (source.kind != Kind::own_value && source.kind != Kind::number) own_site_ = &inner;
  visit(member.b, inner);
  own_site_ = outer;
}

void Planner::visit_pointer(const Node& pointer, const Site& site) {
  const auto direction = pointer.as<Direction>();
  const bool written = direction == Direction::out || direction == Direction::after;
  if (written && phase_ == Phase::entry) return;
  const bool needed = nodes[pointer.a].holds & wanted_holds_ & ~holds_pointer;
  if (!options_.style.dereference && nodes[pointer.a].kind != Kind::text && !needed) return;
  auto address = number_at(site, pointer.width);
  if (!address) return;
  // A register of the pointer's width is already clean.
  const Node& source = nodes[site.source];
  if (source.kind == Kind::argument && source.width == pointer.width) {
    address->width = 8;
  } else if (!site.in_memory) {
    address->width = std::min(address->width, pointer.width);
  }

  const Site target{written ? Phase::exit : site.phase, 0, true, code_.in_register(*address)};
  if (direction == Direction::out || (direction == Direction::inout && phase_ == Phase::exit)) {
    visit_on_success(pointer.a, target, Reach::copied);
  } else {
    visit(pointer.a, target, target.phase == phase_ ? Reach::copied : Reach::within);
  }
}

void Planner::copy_text(const Node& text, const Site& site) {
  const auto kind = text.as<Text>();
  uint32_t limit = options_.string_limit + (kind == Text::string || kind == Text::zbytes);
  if (kind == Text::path) limit = path_bytes;
  if (kind == Text::blob || text.has(Flag::whole)) limit = max_array_bytes;
  if (kind == Text::data && dumps(site)) limit = max_string_limit;
  const bool ends_at_nul = kind == Text::string || kind == Text::path;
  Operand length = text.b ? upper_bound(text.b) : code_.number(limit);
  if (kind <= Text::data && budget_) {
    length = code_.calculate(PFX_OP_MIN, length, {budget_});
    code_.assign(budget_, PFX_OP_SUBTRACT, {budget_}, length);
  }
  code_.copy(ends_at_nul && !text.b ? PFX_OP_STRING : PFX_OP_COPY, site.base, length, 1, limit);
}

Operand Planner::count_until_null(const Node& array, uint8_t start, uint32_t limit) {
  const Operand count = code_.calculate(PFX_OP_ADD, {}, {});
  const PlanCode::Mark scratch = code_.mark();
  const Operand cursor = code_.calculate(PFX_OP_ADD, {start}, {});
  const uint8_t element = code_.temporary();
  const size_t loop = code_.load(element, cursor.reg, 0, std::min(array.c, 8U));
  const size_t at_null = code_.jump(PFX_OP_JUMP_EQUAL, {element}, {});
  code_.assign(cursor.reg, PFX_OP_ADD, cursor, code_.number(array.c));
  code_.assign(count.reg, PFX_OP_ADD, count, code_.number(1));
  code_.aim(code_.jump(PFX_OP_JUMP_LESS, count, code_.number(limit)), loop);
  code_.aim(loop, code_.here());
  code_.aim(at_null, code_.here());
  code_.release_temporaries(scratch);
  return count;
}

void Planner::visit_array(const Node& array, const Site& site, Reach reach) {
  const Node& element = nodes[array.a];
  uint32_t limit = element_cap(array);
  const bool dumped = element.holds & holds_data && (options_.dump_reads || options_.dump_writes);
  if (site.field_size) {
    limit = std::min(limit, site.field_size / array.c);
  } else if (options_.style.abbreviate && !is_shown_whole(array) && !dumped) {
    limit = std::min(limit, options_.string_limit);
  }

  const bool terminated = array.has(Flag::null_terminated);
  const Operand count = terminated ? count_until_null(array, site.base, limit)
                        : array.b  ? upper_bound(array.b)
                                   : code_.number(limit);
  if (reach == Reach::copied) {
    Operand copied = count;
    copied.immediate += terminated;
    // One element is copied even at -s 0, to tell an array from a bad pointer.
    code_.copy(PFX_OP_COPY, site.base, copied, array.c, std::max(limit + terminated, 1U) * array.c);
  }
  if (!wants(element, site)) return;

  const PlanCode::Mark start = code_.mark();
  const Operand cap = code_.number(std::min(limit, max_followed_elements));
  const Operand left = code_.calculate(PFX_OP_MIN, count, cap);
  code_.jump(PFX_OP_JUMP_EQUAL, left, {});
  code_.jump(PFX_OP_JUMP_EQUAL, {site.base}, {});
  const Operand cursor = code_.calculate(PFX_OP_ADD, {}, {site.base, site.offset});
  const size_t loop = code_.here();
  const Site each{site.phase, 0, true, cursor.reg};
  const Site* const outer = std::exchange(own_site_, &each);
  visit(array.a, each);
  own_site_ = outer;
  code_.assign(cursor.reg, PFX_OP_ADD, cursor, code_.number(array.c));
  code_.assign(left.reg, PFX_OP_SUBTRACT, left, code_.number(1));
  code_.aim(code_.jump(PFX_OP_JUMP_NOT_EQUAL, left, {}), loop);
  code_.close(start);
}

void Planner::visit_choice(const Node& choice, const Site& site, Reach reach) {
  const Node& condition = nodes[choice.a];
  const bool compares = condition.kind == Kind::binary &&
                        condition.as<Operator>() >= Operator::equal &&
                        condition.as<Operator>() <= Operator::not_less;
  const PlanCode::Mark start = code_.mark();
  std::optional<size_t> to_otherwise;
  if (condition.kind == Kind::failed && phase_ == Phase::exit) {
    to_otherwise = code_.jump(PFX_OP_JUMP_LESS, {PFX_REG_RESULT}, code_.number(-uint64_t{4095}));
  } else if (compares) {
    const auto left = compute(condition.a);
    const auto right = compute(condition.b);
    if (left && right) to_otherwise = jump_unless(condition, *left, *right);
  } else if (const auto value = compute(choice.a)) {
    if (const auto known = value->constant()) {
      code_.close(start);
      return visit(*known ? choice.b : choice.c, site, reach);
    }
    to_otherwise = code_.jump(PFX_OP_JUMP_EQUAL, *value, {});
  }
  if (!to_otherwise) code_.close(start);
  code_.release_temporaries(start);

  const auto body_of = [&](NodeId id) {
    const PlanCode::Mark body = code_.mark();
    visit(id, site, reach);
    return code_.cut(body);
  };
  const auto then = body_of(choice.b);
  const auto otherwise = body_of(choice.c);
  code_.append(then);
  if (to_otherwise && !otherwise.empty()) code_.jump();
  if (to_otherwise) code_.aim(*to_otherwise, code_.here());
  if (to_otherwise || !same_code(then, otherwise)) code_.append(otherwise);
}

void Planner::visit_select(const Node& select, const Site& site, Reach reach) {
  // The default's body comes first. Cases with equal code share it.
  std::vector<std::vector<pfx_op>> bodies;
  const auto body_of = [&](NodeId id) {
    const PlanCode::Mark start = code_.mark();
    visit(id, site, reach);
    std::vector<pfx_op> body = code_.cut(start);
    const auto found =
        std::ranges::find_if(bodies, [&](const auto& other) { return same_code(body, other); });
    const auto index = static_cast<size_t>(found - bodies.begin());
    if (found == bodies.end()) bodies.push_back(std::move(body));
    return index;
  };
  body_of(select.c);
  std::vector<Case> cases;
  for (const Entry& entry : entries_of(select.b)) {
    const size_t body = body_of(entry.node);
    if (body) cases.push_back({zero_extend(entry.value, nodes[select.a].width), body});
  }
  std::ranges::sort(cases, {}, &Case::key);

  const PlanCode::Mark start = code_.mark();
  const auto subject = cases.empty() ? std::nullopt : compute(select.a);
  if (!subject) {
    code_.close(start);
    for (const auto& body : bodies) code_.append(body);
    return;
  }
  std::vector<std::vector<size_t>> jumps_to(bodies.size());
  dispatch(code_, *subject, cases, jumps_to);
  for (size_t index = 0; index < bodies.size(); ++index) {
    if (bodies[index].empty()) continue;
    for (const size_t jump : jumps_to[index]) code_.aim(jump, code_.here());
    code_.append(bodies[index]);
    if (index + 1 < bodies.size()) code_.jump();
  }
}

}  // namespace pfx
