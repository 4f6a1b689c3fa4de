#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "pfx/plan/plan.h"

namespace pfx {

// A value as an operation takes it: r[reg] + immediate, of which `width` bytes count.
struct Operand {
  std::optional<uint64_t> constant() const;

  uint8_t reg = PFX_REG_ZERO;
  int32_t immediate = 0;
  uint8_t width = 8;  // a register is clean above 1 or 2 bytes, but may hold anything above 4
  bool is_signed = false;
};

// Assembles one capture plan. Until finish(), jumps are relative, so that operations can be moved.
class PlanAssembler {
 public:
  // Where a stretch of operations began.
  struct Mark {
    size_t size;
    size_t captures;
    uint8_t next_temporary;
  };

  Mark mark() const { return {ops_.size(), captures_, next_temporary_}; }
  // Drops the stretch if it captures nothing; otherwise its open jumps lead to its end.
  void close(const Mark& start);
  // As close(), but takes the stretch out, for append() to put back.
  std::vector<pfx_op> cut(const Mark& start);
  void append(std::span<const pfx_op> ops);

  // Starts a stretch that is skipped if the call failed.
  Mark begin_if_success();
  void close_if_success(const Mark& start);

  uint8_t temporary();
  void release_temporaries(const Mark& since) { next_temporary_ = since.next_temporary; }
  Operand number(uint64_t value);
  // A register that holds exactly the value, without its sign.
  uint8_t in_register(const Operand& value);
  Operand sign_extended(const Operand& value);
  Operand calculate(pfx_opcode code, const Operand& left, const Operand& right);
  void assign(uint8_t target, pfx_opcode code, const Operand& left, const Operand& right);

  // These leave their jump open, and return its place for aim().
  size_t jump(pfx_opcode code, const Operand& left, const Operand& right);
  size_t jump() { return jump(PFX_OP_JUMP_EQUAL, {}, {}); }
  size_t load(uint8_t target, uint8_t base, int32_t offset, unsigned width);
  void aim(size_t jump, size_t target);
  size_t here() const { return ops_.size(); }

  void copy(pfx_opcode code, uint8_t base, const Operand& count, uint32_t scale, uint32_t limit);
  // As copy(), of a buffer that may be a socket's.
  void copy_data(uint8_t base, const Operand& length, uint16_t of_any_file, uint32_t of_socket);
  // As copy(). `context` is the register that the operation takes as its `target`.
  void scan(pfx_opcode code, uint8_t base, const Operand& count, uint32_t scale, uint32_t most,
            uint8_t context = PFX_REG_ZERO);
  void describe(uint8_t number, pfx_opcode code = PFX_OP_DESCRIPTOR);
  Operand store_registers();

  // The plan, with jumps counted from one before its start, so that 0 ends it. Starts a new one.
  std::vector<pfx_op> finish();

 private:
  std::vector<pfx_op> ops_;
  size_t captures_ = 0;
  uint8_t next_temporary_ = PFX_REG_TEMP0;
};

constexpr bool may_jump(const pfx_op& op) {
  return op.code == PFX_OP_LOAD || op.code >= PFX_OP_JUMP_EQUAL;
}

}  // namespace pfx
