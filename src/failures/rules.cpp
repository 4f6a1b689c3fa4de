#include "pfx/failures/rules.hpp"

#include "pfx/decode/meaning.hpp"

namespace pfx {
namespace {

// Counted from 1; 0 if the member is not simply one of the call's registers.
uint8_t position_of(view::Member member) {
  const schema::Node& source = schema::nodes[member.source()];
  return source.kind == schema::Kind::argument ? view::Argument(source).index() + 1 : 0;
}

uint8_t flag_of_written(view::Member data) {
  const schema::Node& type = schema::nodes[data.type()];
  if (type.kind != schema::Kind::pointer) return 0;
  const schema::Kind target = schema::nodes[view::Pointer(type).target()].kind;
  if (target == schema::Kind::text) return PFX_WRITES_BUFFER;
  return target == schema::Kind::array ? PFX_WRITES_VECTOR : 0;
}

pfx_failure_rule failure_rule_for(const Syscall& syscall) {
  pfx_failure_rule rule{};
  const schema::NodeId arguments = schema::descriptions[syscall.description].arguments;
  const bool are_several = schema::nodes[arguments].kind == schema::Kind::block;
  if (syscall.has(Trait::changes_open_file)) rule.changed_file = 1;
  size_t paths = 0;
  Role previous = Role::none;
  for (const schema::NodeId id :
       are_several ? schema::members_of(schema::nodes[arguments]) : std::span(&arguments, 1)) {
    if (schema::nodes[id].kind != schema::Kind::member) continue;
    const view::Member member = schema::nodes[id];
    const Role role = member.role();
    const uint8_t position = position_of(member);
    if (names_file(role) && paths < std::size(rule.paths)) {
      rule.bases[paths] = previous == Role::base ? position - 1 : 0;
      rule.paths[paths++] = position;
    } else if (previous == Role::connecting || previous == Role::bound) {
      rule.paths[0] = position;
      rule.flags |= PFX_PATH_IS_SOCKET_ADDRESS;
    } else if (role == Role::destination) {
      rule.changed_file = position;
    } else if (previous == Role::destination && position == 2 && !syscall.has(Role::messages)) {
      rule.flags |= flag_of_written(member);
    } else if (role == Role::closed && position == 2 && syscall.has(Role::made)) {
      rule.flags |= PFX_REPLACES_DESCRIPTOR;
    }
    previous = role;
  }
  return rule;
}

}  // namespace

void fill_failure_rules(pfx_failure_rules& rules) {
  for (const pfx_gate gate : {PFX_GATE_NATIVE, PFX_GATE_COMPAT, PFX_GATE_X32}) {
    const std::optional<Abi> abi = abi_of_call(elf_machine(host_abi()), gate);
    if (!abi) continue;
    for (const Syscall& syscall : syscalls_of(*abi)) {
      if (syscall.subcall == 0)
        rules.by_slot[gate][pfx_slot(gate, syscall.number)] = failure_rule_for(syscall);
    }
  }
}

}  // namespace pfx
