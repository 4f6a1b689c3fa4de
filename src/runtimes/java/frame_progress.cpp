#include "pfx/runtimes/java/frame_progress.hpp"

#include <elf.h>

namespace pfx {
namespace {

constexpr uint64_t frame_pair_bytes = 16;
constexpr uint64_t aarch64_lookahead_instructions = 8;

FrameProgress x86_frame_progress(uint64_t code, uint64_t frame_bytes) {
  const uint64_t head = code & 0xffffff, room = frame_bytes - frame_pair_bytes;
  const auto has_operand = [code](unsigned skipped_bytes, bool is_long, uint64_t value) {
    return (code >> 8 * skipped_bytes & (is_long ? UINT32_MAX : UINT8_MAX)) == value;
  };
  const bool begins = (code & 0xff) == 0x55 ||                              // push %rbp
                      (head == 0x248489 && (code >> 48 & 0xff) == 0xff) ||  // mov %eax,-N(%rsp)
                      (head == 0xec8148 && has_operand(3, true, frame_bytes - 8));  // sub $N,%rsp
  const bool ends = (code & 0xff) == 0xc3 ||                                        // ret
                    head == 0xa73b49 || head == 0x673b49 ||                      // cmp N(%r15),%rsp
                    ((code & 0xffff) == 0x870f && (code >> 48 & 0xff) == 0xc3);  // ja; ret
  if (begins || ends) return FrameProgress::absent;
  const bool pops_fp = (code & 0xff) == 0x5d;                 // pop %rbp
  const bool sets_fp = head == 0xec8b48 || head == 0xe58948;  // mov %rsp,%rbp
  const bool makes_room =                                     // sub $room,%rsp
      (head == 0xec8348 || head == 0xec8148) && has_operand(3, head == 0xec8148, room);
  if (pops_fp || sets_fp || makes_room) return FrameProgress::pair;
  const auto store = static_cast<uint32_t>(code);
  const bool saves_fp =  // mov %rbp,room(%rsp)
      (store == 0x246c8948 || store == 0x24ac8948) && has_operand(4, store == 0x24ac8948, room);
  return saves_fp ? FrameProgress::unlinked : FrameProgress::whole;
}

// The next instruction that works on the frame tells what it finds there.
FrameProgress aarch64_frame_progress(ProcessMemory& memory, uint64_t pc, uint64_t frame_bytes) {
  for (uint64_t index = 0; index < aarch64_lookahead_instructions; ++index) {
    const uint32_t code = memory.value<uint32_t>(pc + 4 * index).value_or(0);
    if (code == 0xd65f03c0 || code == 0xa9bf7bfd) {  // ret; stp x29, x30, [sp, #-16]!
      return FrameProgress::absent;
    }
    if (code == 0xa8c17bfd) return FrameProgress::pair;  // ldp x29, x30, [sp], #16
    if ((code & 0xffc07fff) == 0xa9007bfd)
      return FrameProgress::unlinked;         // stp x29, x30, [sp, #N]
    if ((code & 0xffc003ff) == 0xd10003ff) {  // sub sp, sp, #N
      const uint64_t bytes = code >> 10 & 0xfff;
      if (bytes == frame_bytes) return FrameProgress::absent;
      if (bytes == frame_bytes - frame_pair_bytes) return FrameProgress::pair;
    }
    const bool moves_sp = (code & 0xbf80001f) == 0x9100001f;
    const bool branches = (code & 0x7c000000) == 0x14000000 || (code & 0xfe000000) == 0xd6000000;
    if (moves_sp || branches) break;
  }
  return FrameProgress::whole;
}

}  // namespace

FrameProgress frame_progress_at(ProcessMemory& memory, uint16_t machine, uint64_t pc,
                                uint64_t frame_bytes) {
  return machine == EM_AARCH64 ? aarch64_frame_progress(memory, pc, frame_bytes)
                               : x86_frame_progress(memory.pointer(pc), frame_bytes);
}

}  // namespace pfx
