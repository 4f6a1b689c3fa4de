#include "pfx/plan/planner.hpp"

#include <fcntl.h>

#include <algorithm>
#include <utility>

namespace pfx {

using namespace schema;

namespace {

constexpr size_t longest_chain = 4;  // of comparisons; more cases are halved first

constexpr uint32_t longest_blind_loop = 256;

struct Case {
  uint64_t key;
  size_t body;
};

bool same_ops(const std::vector<pfx_op>& left, const std::vector<pfx_op>& right) {
  return std::ranges::equal(std::as_bytes(std::span(left)), std::as_bytes(std::span(right)));
}

// Jumps on the subject's value, and notes for each jump the body that it is to reach.
void dispatch(PlanAssembler& assembler, const Operand& subject, std::span<const Case> cases,
              std::vector<std::vector<size_t>>& jumps_to) {
  const auto compare = [&](pfx_opcode opcode, uint64_t key) {
    const PlanAssembler::Mark start = assembler.mark();
    const size_t jump = assembler.jump(opcode, subject, assembler.number(key));
    assembler.release_temporaries(start);
    return jump;
  };
  if (cases.size() <= longest_chain) {
    for (const Case& each : cases)
      jumps_to[each.body].push_back(compare(PFX_OP_JUMP_EQUAL, each.key));
    jumps_to[0].push_back(assembler.jump());
    return;
  }
  const size_t half = cases.size() / 2;
  const size_t to_upper = compare(PFX_OP_JUMP_NOT_LESS, cases[half].key);
  dispatch(assembler, subject, cases.first(half), jumps_to);
  assembler.aim(to_upper, assembler.here());
  dispatch(assembler, subject, cases.subspan(half), jumps_to);
}

}  // namespace

Planner::Planner(const CaptureOptions& options, Phase phase, PlanAssembler& assembler)
    : options_(options),
      phase_(phase),
      assembler_(assembler),
      wanted_holds_((options.memory && !options.style.raw ? holds_pointer : 0) |
                    (options.descriptors || options.all_descriptors ? holds_descriptor : 0) |
                    (options.process_ids ? holds_process_id : 0) |
                    (options.paths ? holds_path : 0) |
                    (options.dump_reads || options.dump_writes ? holds_data : 0)) {}

void Planner::plan(const Description& description) {
  const uint32_t stack_bytes =
      options_.stack_at_exit == (phase_ == Phase::exit) ? options_.stack_bytes : 0;
  if (stack_bytes || (phase_ == Phase::entry && (options_.registers || options_.stack_bytes))) {
    const Operand stack = assembler_.store_registers();
    assembler_.copy(PFX_OP_STACK, stack.reg, assembler_.number(stack_bytes), 1, stack_bytes);
  }
  if (options_.working_directory && phase_ == Phase::entry) {
    const PlanAssembler::Mark start = assembler_.mark();
    assembler_.describe(assembler_.in_register(assembler_.number(AT_FDCWD)));
    assembler_.release_temporaries(start);
  }
  if (options_.root_directory && phase_ == Phase::entry)
    assembler_.describe(PFX_REG_ZERO, PFX_OP_ROOT);
  if (options_.most_labels != UINT32_MAX && phase_ == Phase::entry)
    labels_left_ =
        assembler_.calculate(PFX_OP_ADD, {}, assembler_.number(options_.most_labels)).reg;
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
  const PlanAssembler::Mark start = assembler_.mark();
  visit_wanted(nodes[id], site, reach);
  assembler_.close(start);
}

void Planner::visit_on_success(NodeId id, const Site& site, Reach reach) {
  if (phase_ == Phase::entry || id == 0) return;
  if (succeeded_) return visit(id, site, reach);
  const PlanAssembler::Mark start = assembler_.begin_if_success();
  succeeded_ = true;
  visit(id, site, reach);
  succeeded_ = false;
  assembler_.close_if_success(start);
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
      const NodeId members = view::AtExit(node).members();
      if (!site.in_memory) return visit(members, site);
      Site after = site;
      after.phase = Phase::exit;
      return visit_on_success(members, after);
    }
    case Kind::formatter:
      return visit(view::Formatter(node).shape(), site, reach);
    case Kind::then:
      visit(view::Then(node).at_entry(), site, reach);
      return visit(view::Then(node).at_exit(), site);
    case Kind::outcome:
      visit(view::Outcome(node).type(), site, reach);
      return visit(view::Outcome(node).note(), site);
    case Kind::either:
      visit(view::Either(node).first(), site, reach);
      return visit(view::Either(node).fallback(), site);
    case Kind::sharing: {
      const auto total = compute(view::Sharing(node).total_length());
      const uint8_t outer = budget_;
      if (total) budget_ = assembler_.calculate(PFX_OP_ADD, *total, {}).reg;
      visit(view::Sharing(node).type(), site, reach);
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
    const NodeId stated = node.kind == Kind::structure ? view::Structure(node).stated_size() : 0;
    const uint32_t size = fixed_size(node);
    assembler_.copy(PFX_OP_COPY, site.base, stated ? upper_bound(stated) : assembler_.number(size),
                    1, stated ? max_struct_bytes : size);
  }
  if (!wants(node, site)) return;
  if (node.kind == Kind::pointer) {
    visit_pointer(node, site);
  } else if (node.kind == Kind::structure) {
    const view::Structure structure = node;
    const Site outer = std::exchange(frames_.at(structure.level()), site);
    visit(structure.members(), site);
    frames_[structure.level()] = outer;
  } else if (node.kind == Kind::braces) {
    visit(view::Braces(node).members(), site);
  } else if (node.kind == Kind::macro) {
    visit(view::Macro(node).members(), site);
  } else if (node.kind == Kind::enumeration) {
    visit(view::Enumeration(node).otherwise(), site);
  } else if (node.kind == Kind::descriptor ? options_.descriptors : node.kind == Kind::process_id) {
    const auto number = number_at(site, node.width);
    if (!number) return;
    if (node.kind == Kind::descriptor && labels_left_) {
      assembler_.jump(PFX_OP_JUMP_EQUAL, {labels_left_}, {});
      assembler_.assign(labels_left_, PFX_OP_SUBTRACT, {labels_left_}, assembler_.number(1));
    }
    assembler_.describe(number->immediate ? assembler_.in_register(*number) : number->reg,
                        node.kind == Kind::descriptor ? PFX_OP_DESCRIPTOR : PFX_OP_PROCESS_ID);
  }
}

void Planner::visit_member(view::Member member, const Site& site) {
  if (member.has(Flag::verbose) && options_.style.abbreviate) return;
  const Node& source = nodes[member.source()];
  Site inner = source.kind == Kind::field ? site_of(source) : Site{.source = member.source()};
  inner.phase = site.phase;
  const Site* const outer = own_site_;
  if (source.kind != Kind::own_value && source.kind != Kind::number) own_site_ = &inner;
  visit(member.type(), inner);
  own_site_ = outer;
}

void Planner::visit_pointer(view::Pointer pointer, const Site& site) {
  const auto direction = pointer.direction();
  const bool written = direction == Direction::out || direction == Direction::after;
  if (written && phase_ == Phase::entry) return;
  const bool needed = nodes[pointer.target()].holds & wanted_holds_ & ~holds_pointer;
  if (!options_.style.dereference && nodes[pointer.target()].kind != Kind::text && !needed) return;
  auto address = number_at(site, pointer.width());
  if (!address) return;
  // A register of the pointer's width is already clean.
  const Node& source = nodes[site.source];
  if (source.kind == Kind::argument && source.width == pointer.width()) {
    address->width = 8;
  } else if (!site.in_memory) {
    address->width = std::min(address->width, pointer.width());
  }

  const Site target{written ? Phase::exit : site.phase, 0, true, assembler_.in_register(*address)};
  if (direction == Direction::out || (direction == Direction::inout && phase_ == Phase::exit)) {
    visit_on_success(pointer.target(), target, Reach::copied);
  } else {
    visit(pointer.target(), target, target.phase == phase_ ? Reach::copied : Reach::within);
  }
}

void Planner::copy_text(view::Text text, const Site& site) {
  const auto kind = text.text_kind();
  uint32_t limit = kind == TextKind::data ? options_.data_bytes() : options_.string_limit + 1;
  if (kind == TextKind::path) limit = path_bytes;
  if (kind == TextKind::blob || text.has(Flag::whole)) limit = max_array_bytes;
  if (kind == TextKind::data && dumps(site)) limit = max_string_limit;
  const bool ends_at_nul = kind == TextKind::string || kind == TextKind::path;
  Operand length = text.length() ? upper_bound(text.length()) : assembler_.number(limit);
  if (kind <= TextKind::data && budget_) {
    length = assembler_.calculate(PFX_OP_MIN, length, {budget_});
    assembler_.assign(budget_, PFX_OP_SUBTRACT, {budget_}, length);
  }
  if (kind == TextKind::data && options_.socket_bytes > limit && limit <= UINT16_MAX)
    return assembler_.copy_data(site.base, length, limit, options_.socket_bytes);
  assembler_.copy(ends_at_nul && !text.length() ? PFX_OP_STRING : PFX_OP_COPY, site.base, length, 1,
                  limit);
}

Operand Planner::count_until_null(view::Array array, uint8_t start, uint32_t limit) {
  const Operand count = assembler_.calculate(PFX_OP_ADD, {}, {});
  const PlanAssembler::Mark scratch = assembler_.mark();
  const Operand cursor = assembler_.calculate(PFX_OP_ADD, {start}, {});
  const uint8_t element = assembler_.temporary();
  const size_t loop = assembler_.load(element, cursor.reg, 0, std::min(array.stride(), 8U));
  const size_t at_null = assembler_.jump(PFX_OP_JUMP_EQUAL, {element}, {});
  assembler_.assign(cursor.reg, PFX_OP_ADD, cursor, assembler_.number(array.stride()));
  assembler_.assign(count.reg, PFX_OP_ADD, count, assembler_.number(1));
  assembler_.aim(assembler_.jump(PFX_OP_JUMP_LESS, count, assembler_.number(limit)), loop);
  assembler_.aim(loop, assembler_.here());
  assembler_.aim(at_null, assembler_.here());
  assembler_.release_temporaries(scratch);
  return count;
}

void Planner::visit_array(view::Array array, const Site& site, Reach reach) {
  const Node& element = nodes[array.element()];
  uint32_t limit = element_cap(array);
  const bool dumped = element.holds & holds_data && (options_.dump_reads || options_.dump_writes);
  const bool searched = element.holds & holds_descriptor && options_.all_descriptors;
  if (site.field_size) {
    limit = std::min(limit, site.field_size / array.stride());
  } else if (options_.style.abbreviate && !is_shown_whole(array) && !dumped && !searched) {
    limit = std::min(limit, options_.string_limit);
  }

  const bool terminated = array.has(Flag::null_terminated);
  const Operand count = terminated      ? count_until_null(array, site.base, limit)
                        : array.count() ? upper_bound(array.count())
                                        : assembler_.number(limit);
  if (reach == Reach::copied) {
    Operand copied = count;
    copied.immediate += terminated;
    // One element more than is shown tells a long array from one that runs into a fault.
    assembler_.copy(PFX_OP_COPY, site.base, copied, array.stride(), (limit + 1) * array.stride());
  }
  if (!wants(element, site)) return;

  const PlanAssembler::Mark start = assembler_.mark();
  const Operand cap = assembler_.number(limit);
  const Operand left = assembler_.calculate(PFX_OP_MIN, count, cap);
  assembler_.jump(PFX_OP_JUMP_EQUAL, left, {});
  assembler_.jump(PFX_OP_JUMP_EQUAL, {site.base}, {});
  const Operand cursor = assembler_.calculate(PFX_OP_ADD, {}, {site.base, site.offset});
  const size_t loop = assembler_.here();
  // A count that is far too large must not spend the call's budget on unmapped memory.
  if (limit > longest_blind_loop) assembler_.load(assembler_.temporary(), cursor.reg, 0, 1);
  const Site each{site.phase, 0, true, cursor.reg};
  const Site* const outer = std::exchange(own_site_, &each);
  visit(array.element(), each);
  own_site_ = outer;
  if (labels_left_ && element.holds & holds_descriptor)
    assembler_.jump(PFX_OP_JUMP_EQUAL, {labels_left_}, {});
  assembler_.assign(cursor.reg, PFX_OP_ADD, cursor, assembler_.number(array.stride()));
  assembler_.assign(left.reg, PFX_OP_SUBTRACT, left, assembler_.number(1));
  assembler_.aim(assembler_.jump(PFX_OP_JUMP_NOT_EQUAL, left, {}), loop);
  assembler_.close(start);
}

void Planner::visit_choice(view::Choice choice, const Site& site, Reach reach) {
  const Node& condition = nodes[choice.condition()];
  const bool compares = condition.kind == Kind::binary &&
                        view::Binary(condition).operation() >= Operator::equal &&
                        view::Binary(condition).operation() <= Operator::not_less;
  const PlanAssembler::Mark start = assembler_.mark();
  std::optional<size_t> to_otherwise;
  if (condition.kind == Kind::failed && phase_ == Phase::exit) {
    to_otherwise =
        assembler_.jump(PFX_OP_JUMP_LESS, {PFX_REG_RESULT}, assembler_.number(-uint64_t{4095}));
  } else if (compares) {
    const auto left = compute(view::Binary(condition).left());
    const auto right = compute(view::Binary(condition).right());
    if (left && right) to_otherwise = jump_unless(condition, *left, *right);
  } else if (const auto value = compute(choice.condition())) {
    if (const auto known = value->constant()) {
      assembler_.close(start);
      return visit(*known ? choice.then() : choice.otherwise(), site, reach);
    }
    to_otherwise = assembler_.jump(PFX_OP_JUMP_EQUAL, *value, {});
  }
  if (!to_otherwise) assembler_.close(start);
  assembler_.release_temporaries(start);

  const auto body_of = [&](NodeId id) {
    const PlanAssembler::Mark body = assembler_.mark();
    visit(id, site, reach);
    return assembler_.cut(body);
  };
  const auto then = body_of(choice.then());
  const auto otherwise = body_of(choice.otherwise());
  assembler_.append(then);
  if (to_otherwise && !otherwise.empty()) assembler_.jump();
  if (to_otherwise) assembler_.aim(*to_otherwise, assembler_.here());
  if (to_otherwise || !same_ops(then, otherwise)) assembler_.append(otherwise);
}

void Planner::visit_select(view::Select select, const Site& site, Reach reach) {
  // The default's body comes first. Cases with equal operations share it.
  std::vector<std::vector<pfx_op>> bodies;
  const auto body_of = [&](NodeId id) {
    const PlanAssembler::Mark start = assembler_.mark();
    visit(id, site, reach);
    std::vector<pfx_op> body = assembler_.cut(start);
    const auto found =
        std::ranges::find_if(bodies, [&](const auto& other) { return same_ops(body, other); });
    const auto index = static_cast<size_t>(found - bodies.begin());
    if (found == bodies.end()) bodies.push_back(std::move(body));
    return index;
  };
  body_of(select.otherwise());
  std::vector<Case> cases;
  for (const Entry& entry : entries_of(select.cases())) {
    const size_t body = body_of(entry.node);
    if (body) cases.push_back({zero_extend(entry.value, nodes[select.subject()].width), body});
  }
  std::ranges::sort(cases, {}, &Case::key);

  const PlanAssembler::Mark start = assembler_.mark();
  const auto subject = cases.empty() ? std::nullopt : compute(select.subject());
  if (!subject) {
    assembler_.close(start);
    for (const auto& body : bodies) assembler_.append(body);
    return;
  }
  std::vector<std::vector<size_t>> jumps_to(bodies.size());
  dispatch(assembler_, *subject, cases, jumps_to);
  for (size_t index = 0; index < bodies.size(); ++index) {
    if (bodies[index].empty()) continue;
    for (const size_t jump : jumps_to[index]) assembler_.aim(jump, assembler_.here());
    assembler_.append(bodies[index]);
    if (index + 1 < bodies.size()) assembler_.jump();
  }
}

}  // namespace pfx
