#include "pfx/plan/awaited_file.hpp"

#include <poll.h>

#include <array>

#include "pfx/decode/meaning.hpp"

namespace pfx {
namespace {

constexpr uint8_t first_argument = PFX_REG_ARG0;
constexpr uint8_t second_argument = PFX_REG_ARG0 + 1;
constexpr uint32_t most_scanned = 1U << 24;  // descriptors; the call's budget ends a scan sooner

view::Member argument_of(const Syscall& syscall, size_t position) {
  const schema::NodeId arguments = schema::descriptions[syscall.description].arguments;
  return schema::nodes[schema::members_of(schema::nodes[arguments])[position]];
}

// poll(fds, nfds, ...)
void plan_poll_list(PlanAssembler& assembler) {
  assembler.scan(PFX_OP_SCAN_POLL_LIST, first_argument, {second_argument, 0, sizeof(int)},
                 sizeof(pollfd), most_scanned);
}

// select(nfds, readfds, writefds, exceptfds, ...). i386's first one has them in memory.
void plan_descriptor_sets(const Syscall& syscall, PlanAssembler& assembler) {
  const bool are_in_memory = schema::descriptions[syscall.description].registers == 1;
  const auto argument = [&](uint8_t position) -> uint8_t {
    if (!are_in_memory) return first_argument + position;
    const uint8_t loaded = assembler.temporary();
    assembler.load(loaded, first_argument, position * int32_t{sizeof(uint32_t)}, sizeof(uint32_t));
    return loaded;
  };
  const uint8_t bits = argument(0);
  const Operand bytes =
      assembler.calculate(PFX_OP_ADD, {bits, 0, sizeof(int)}, assembler.number(7));
  assembler.assign(bytes.reg, PFX_OP_SHIFT_RIGHT, bytes, assembler.number(3));
  for (const uint8_t set : std::array<uint8_t, 3>{1, 2, 3})
    assembler.scan(PFX_OP_SCAN_DESCRIPTOR_SET, argument(set), bytes, 1, most_scanned / 8, bits);
}

// epoll_wait(epfd, events, ...)
void plan_epoll_set(const Syscall& syscall, Phase phase, PlanAssembler& assembler) {
  if (phase == Phase::entry) return assembler.describe(first_argument, PFX_OP_EPOLL_SET);
  const view::Pointer events = schema::nodes[argument_of(syscall, 1).type()];
  assembler.scan(PFX_OP_SCAN_EPOLL_EVENTS, second_argument, {PFX_REG_RESULT},
                 view::Array(schema::nodes[events.target()]).stride(), PFX_MOST_READY_FILES,
                 first_argument);
}

}  // namespace

void plan_awaited_file(const Syscall& syscall, Phase phase, PlanAssembler& assembler) {
  if (!waits_for_files(syscall)) return;
  const PlanAssembler::Mark start = assembler.mark();
  if (phase == Phase::exit) {
    assembler.begin_if_success();
    assembler.jump(PFX_OP_JUMP_EQUAL, {PFX_REG_RESULT}, {});
  }
  assembler.describe(PFX_REG_ZERO, PFX_OP_BEGIN_CHOICE);
  if (syscall.has(Role::poll_list)) {
    plan_poll_list(assembler);
  } else if (syscall.has(Role::descriptor_set)) {
    plan_descriptor_sets(syscall, assembler);
  } else {
    plan_epoll_set(syscall, phase, assembler);
  }
  assembler.describe(PFX_REG_ZERO, PFX_OP_END_CHOICE);
  assembler.close(start);
}

}  // namespace pfx
