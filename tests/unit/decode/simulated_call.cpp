#include "decode/simulated_call.hpp"

#include <algorithm>
#include <stdexcept>

#include "pfx/records/descriptor.h"

namespace pfx::testing {
namespace {

const Syscall& existing(Abi abi, std::string_view name) {
  const Syscall* const syscall = syscall_named(abi, name);
  if (!syscall) throw std::invalid_argument("no such syscall: " + std::string(name));
  return *syscall;
}

Bytes readable(Bytes memory, uint64_t address, uint64_t size) {
  const uint64_t offset = address - SimulatedCall::memory_start;
  if (offset >= memory.size()) return {};
  return memory.subspan(offset, std::min(size, memory.size() - offset));
}

}  // namespace

SimulatedCall::SimulatedCall(Abi abi, const Syscall& described) : syscall(described) {
  call.abi = abi;
  call.gate = abi == Abi::x32          ? PFX_GATE_X32
              : pointer_size(abi) == 4 ? PFX_GATE_COMPAT
                                       : PFX_GATE_NATIVE;
  call.number = syscall.number;
  call.subcall = syscall.subcall;
}

SimulatedCall::SimulatedCall(Abi abi, std::string_view name, std::array<uint64_t, 6> args,
                             int64_t result)
    : SimulatedCall(abi, existing(abi, name)) {
  call.args = args;
  call.result = result;
}

uint64_t SimulatedCall::add(Bytes bytes) {
  const uint64_t address = memory_start + entry_memory.size();
  for (auto* memory : {&entry_memory, &exit_memory}) {
    memory->insert(memory->end(), bytes.begin(), bytes.end());
  }
  return address;
}

uint64_t SimulatedCall::add_string(std::string_view text) {
  const uint64_t address = add(std::as_bytes(std::span(text)));
  add_value('\0');
  return address;
}

void SimulatedCall::store(pfx_item_kind kind, Phase phase, uint64_t address, Bytes bytes) {
  items.append(
      {.address = address, .kind = static_cast<__u8>(kind), .phase = static_cast<__u8>(phase)},
      bytes);
}

void SimulatedCall::store_registers() {
  std::array<uint64_t, 21> registers{};
  registers.fill(memory_start);
  store(PFX_ITEM_REGISTERS, Phase::entry, 0, bytes_of(registers));
}

void SimulatedCall::store_netlink(Phase phase) {
  const int64_t descriptor = static_cast<int32_t>(call.args[0]);
  if (netlink) store(PFX_ITEM_NETLINK, phase, descriptor, bytes_of(netlink));
}

size_t SimulatedCall::run(std::span<const pfx_op> table, size_t first_op, Phase phase) {
  const Bytes memory = phase == Phase::entry ? entry_memory : exit_memory;
  std::ranges::copy(call.args, registers_.begin());
  registers_[PFX_REG_RESULT] = phase == Phase::exit ? call.result : 0;
  size_t steps = 0;
  for (size_t next = first_op; table[next].code != PFX_OP_END && steps < PFX_MAX_STEPS; ++steps) {
    const pfx_op& op = table[next++];
    const uint64_t mask = op.flags & PFX_OP_32_BIT ? UINT32_MAX : UINT64_MAX;
    const uint64_t base = registers_.at(op.a);
    const uint64_t address = base + op.offset;
    const uint64_t operand = (registers_.at(op.b) + op.immediate) & mask;
    bool jumps = false;
    if (op.flags & PFX_OP_IF_SUCCESS && call.error()) {
      // Skipped.
    } else if (op.code == PFX_OP_COPY || op.code == PFX_OP_STACK) {
      const uint64_t size = std::min<uint64_t>(operand, UINT32_MAX) * op.scale;
      store(op.code == PFX_OP_COPY ? PFX_ITEM_MEMORY : PFX_ITEM_STACK, phase, address,
            readable(memory, address, std::min<uint64_t>(size, op.limit)));
    } else if (op.code == PFX_OP_STRING) {
      const Bytes most = readable(memory, address, op.limit);
      store(PFX_ITEM_MEMORY, phase, address,
            most.first(std::min(most.size(), until_nul(most).size() + 1)));
    } else if (op.code == PFX_OP_LOAD) {
      const Bytes bytes = readable(memory, address, op.scale);
      jumps = bytes.size() < op.scale;
      if (!jumps) registers_.at(op.target) = load<uint64_t>(bytes);
    } else if (op.code == PFX_OP_DESCRIPTOR) {
      store(PFX_ITEM_DESCRIPTOR, phase, static_cast<uint32_t>(base), {});
    } else if (op.code == PFX_OP_NETLINK) {
      store_netlink(phase);
      registers_.at(op.target) = netlink;
    } else if (op.code == PFX_OP_REGISTERS) {
      store_registers();
      registers_.at(op.target) = memory_start;
    } else if (op.code >= PFX_OP_JUMP_EQUAL) {
      jumps = pfx_calculate(op.code, base & mask, operand);
    } else {
      registers_.at(op.target) = pfx_calculate(op.code, base & mask, operand);
    }
    next = jumps ? op.jump : op.flags & PFX_OP_LAST ? 0 : next;
  }
  return steps;
}

size_t SimulatedCall::capture(std::span<const pfx_op> table, PlanStarts starts) {
  items.clear();
  // Temporaries start undefined.
  std::fill(registers_.begin() + PFX_REG_TEMP0, registers_.end(), 0xdeadbeef);
  size_t steps = run(table, starts.entry, Phase::entry);
  if (call.state == CallState::returned) steps += run(table, starts.exit, Phase::exit);
  call.captured = items.view();
  return steps;
}

size_t SimulatedCall::capture(const CaptureOptions& options) {
  PlanCompiler plans;
  const PlanStarts starts = plans.compile(&syscall, options);
  return capture(plans.table(), starts);
}

void SimulatedCall::capture_everything() {
  items.clear();
  store_registers();
  store_netlink(Phase::entry);
  store_netlink(Phase::exit);
  store(PFX_ITEM_MEMORY, Phase::entry, memory_start, entry_memory);
  store(PFX_ITEM_MEMORY, Phase::exit, memory_start, exit_memory);
  call.captured = items.view();
}

std::string SimulatedCall::line(const Decoder& decoder, const DecodeOptions& options,
                                Annotator* annotator) const {
  TextBuffer text;
  TextSink sink(text, options, annotator);
  (text += syscall.name()) += '(';
  decoder.arguments(call, CallPart::whole, sink);
  text += ") = ";
  decoder.result(call, sink);
  return std::string(text.view());
}

std::string SimulatedCall::trace(DecodeOptions options, CallStyle style) {
  capture({.string_limit = options.string_limit, .style = style});
  options.style_of = [style](Abi, const Syscall&) { return style; };
  const EmptyContext context;
  return line(Decoder(options, context), options);
}

}  // namespace pfx::testing
