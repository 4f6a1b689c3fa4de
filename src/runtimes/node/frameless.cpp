#include "pfx/runtimes/node/frameless.hpp"

#include <elf.h>

#include <map>
#include <random>

#include "pfx/runtimes/node/x86_instruction.hpp"

namespace pfx {
namespace {

constexpr int max_instructions_ahead = 128;
// One way may end in a loop, or in the call of something that never returns.
constexpr int ways_to_try = 6;

// Both sides of a conditional branch have the same frame, so either will do.
class Branches {
 public:
  bool takes_next() { return random_() >> 16 & 1; }

 private:
  std::minstd_rand random_;  // NOLINT(cert-msc32-c,cert-msc51-cpp): it should repeat
};

// Runs ahead, and follows only what happens to the stack.
class X86Lookahead {
 public:
  X86Lookahead(const Registers& registers, const StackCopy& stack, const CodeReader& read,
               bool is_builtin, Branches& branches)
      : registers_(registers),
        stack_(stack),
        read_(read),
        is_builtin_(is_builtin),
        branches_(branches) {}

  std::optional<Registers> find_caller() {
    const uint64_t first_sp = registers_.sp();
    Finding finding = Finding::none;
    for (int count = 0; count < max_instructions_ahead && finding == Finding::none; ++count) {
      std::array<std::byte, X86Instruction::max_bytes> code{};
      if (!read_(registers_.pc, code)) return std::nullopt;
      const X86Instruction instruction = decode_x86(code);
      registers_.pc += instruction.length;
      finding = run(instruction);
    }
    // A baseline function calls a builtin to make its frame, which first pops the way back.
    if (finding != Finding::frameless || (sp_at_call_ && *sp_at_call_ != registers_.sp()))
      return std::nullopt;
    registers_.pc = pop();
    registers_.sp() = std::max(registers_.sp(), first_sp);
    return registers_;
  }

 private:
  enum class Finding : uint8_t { none, frameless, framed };
  static constexpr uint8_t rsp = 4, rbp = 5, push_operand = 6;

  uint64_t& value_of(uint8_t number) {
    constexpr std::array<uint8_t, 8> dwarf_numbers{0, 2, 1, 3, 7, 6, 4, 5};
    return registers_.value[number < 8 ? dwarf_numbers[number] : number];
  }

  void push(uint64_t value) { written_[registers_.sp() -= 8] = value; }

  uint64_t word_at(int64_t offset) const {
    const uint64_t slot = registers_.sp() + offset;
    const auto found = written_.find(slot);
    return found != written_.end() ? found->second : stack_.read(slot, 8).value_or(0);
  }

  uint64_t pop() {
    registers_.sp() += 8;
    return word_at(-8);
  }

  Finding run(const X86Instruction& instruction) {
    const auto& [length, opcode, reg, operand, stack_offset, immediate] = instruction;
    switch (opcode >> 4 == 5 ? opcode & 0xf8 : opcode) {
      case 0x50:
        push(value_of(operand.value_or(0)));
        break;
      case 0x58:
        if (operand == rbp) return Finding::framed;
        value_of(operand.value_or(0)) = pop();
        break;
      case 0x68:
      case 0x6a:
        push(0);
        break;
      case 0x8f:
        pop();
        break;
      case 0x81:
      case 0x83:  // add and sub
        if (operand == rsp && (reg == 0 || reg == 5))
          registers_.sp() += reg == 0 ? immediate : -immediate;
        break;
      case 0x89:
        if (stack_offset) written_[registers_.sp() + *stack_offset] = value_of(reg);
        return operand ? run_move(reg, *operand) : Finding::none;
      case 0x8b:
        if (!operand && reg == rbp) return Finding::framed;  // removes it for a tail call
        if (stack_offset) value_of(reg) = word_at(*stack_offset);
        return operand ? run_move(*operand, reg) : Finding::none;
      case 0xc2:
      case 0xc3:
        if (!sp_at_call_) return Finding::frameless;
        if (opcode == 0xc2) return Finding::framed;
        registers_.pc = pop();
        sp_at_call_.reset();
        break;
      case 0xe8:
        if (sp_at_call_) return Finding::framed;
        sp_at_call_ = registers_.sp();
        push(registers_.pc);
        [[fallthrough]];
      case 0xe9:
      case 0xeb:
        registers_.pc += immediate;
        break;
      case 0x70:
        if (branches_.takes_next()) registers_.pc += immediate;
        break;
      case 0xff:
        if ((reg & 7) == push_operand) push(stack_offset ? word_at(*stack_offset) : 0);
        return run_indirect(reg & 7, operand.has_value());
      case 0xc9:  // leave
      case 0xcc:  // int3
        return Finding::framed;
      default:
        break;
    }
    return Finding::none;
  }

  Finding run_move(uint8_t from, uint8_t to) {
    if (from == rbp && to == rsp) return Finding::framed;
    if (from != rsp || to != rbp) return Finding::none;
    pop();
    return Finding::frameless;
  }

  // A builtin jumps to a register to pass on a call, and a regular expression to backtrack.
  Finding run_indirect(unsigned operation, bool is_to_register) {
    constexpr unsigned call = 2, jump = 4;
    if (operation != call && operation != jump) return Finding::none;
    const bool passes_on = operation == jump && is_builtin_ && is_to_register && !sp_at_call_;
    return passes_on ? Finding::frameless : Finding::framed;
  }

  Registers registers_;
  const StackCopy& stack_;
  const CodeReader& read_;
  const bool is_builtin_;
  Branches& branches_;
  std::map<uint64_t, uint64_t> written_;  // by address
  std::optional<uint64_t> sp_at_call_;
};

// The distance of b.cond, cbz or tbz; 0 for another instruction.
int32_t aarch64_branch_distance(uint32_t code) {
  if ((code & 0x7e000000) == 0x36000000) return static_cast<int32_t>(code << 13) >> 18 << 2;
  const bool branches = (code & 0xff000000) == 0x54000000 || (code & 0x7e000000) == 0x34000000;
  return branches ? static_cast<int32_t>(code << 8) >> 13 << 2 : 0;
}

bool lacks_aarch64_frame(uint64_t pc, const CodeReader& read, bool is_builtin, Branches& branches) {
  for (int count = 0; count < max_instructions_ahead; ++count) {
    uint32_t code = 0;
    if (!read(pc, std::as_writable_bytes(std::span(&code, 1)))) break;
    const bool makes_frame = (code & 0xffc003ff) == 0x910003fd;  // add x29, sp, #N
    // ldp x29, x30, [...]; ldr x29, [x29]
    const bool removes_frame = (code & 0xfe407c1f) == 0xa840781d || code == 0xf94003bd;
    const bool calls = (code & 0xfc000000) == 0x94000000 || (code & 0xfffffc1f) == 0xd63f0000;
    if (makes_frame || code == 0xd65f03c0) return true;        // ret
    if ((code & 0xfffffc1f) == 0xd61f0000) return is_builtin;  // br
    if (removes_frame || calls) break;
    const bool jumps = (code & 0xfc000000) == 0x14000000;
    const int32_t distance =
        jumps ? static_cast<int32_t>(code << 6) >> 4 : aarch64_branch_distance(code);
    pc += jumps || (distance != 0 && branches.takes_next()) ? distance : 4;
  }
  return false;
}

}  // namespace

std::optional<Registers> caller_of_frameless(const Registers& registers, const StackCopy& stack,
                                             const AddressSpace& space, const CodeReader& read,
                                             bool is_builtin) {
  Branches branches;
  for (int way = 0; way < ways_to_try; ++way) {
    std::optional<Registers> caller;
    if (registers.cpu->machine == EM_X86_64) {
      caller = X86Lookahead(registers, stack, read, is_builtin, branches).find_caller();
    } else if (lacks_aarch64_frame(registers.pc, read, is_builtin, branches)) {
      caller.emplace(registers).pc = registers.value[registers.cpu->return_address];
    }
    if (caller && space.find(caller->pc - 1)) return caller;
  }
  return std::nullopt;
}

}  // namespace pfx
