#pragma once

#include <array>
#include <cstdint>

#include "pfx/records/faults.h"
#include "pfx/records/uring.h"
#include "pfx/records/wire.h"

namespace pfx {

// Whom a record is about. This is all that the stages which only store, cut or merge a stream need
// to know of its type.
enum class RecordScope : uint8_t {
  trace,       // one moment of the whole trace; also any unknown type
  definition,  // a name or a frame that any later record may refer to
  life,        // the beginning, change or end of a thread or process
  call,        // a pfx_call and its items
  thread,      // anything else about one thread
};

inline RecordScope scope_of(const pfx_header& header) {
  static constexpr auto scopes = [] {
    std::array<RecordScope, 256> table{};
    const auto set = [&](RecordScope scope, std::initializer_list<pfx_record_type> types) {
      for (const pfx_record_type type : types) table.at(type) = scope;
    };
    set(RecordScope::definition, {PFX_RECORD_INTERFACE, PFX_RECORD_CONTAINER, PFX_RECORD_CLOCK,
                                  PFX_RECORD_FRAME, PFX_RECORD_LISTING});
    set(RecordScope::life, {PFX_RECORD_THREAD, PFX_RECORD_EXEC, PFX_RECORD_EXIT,
                            PFX_RECORD_IDENTITY, PFX_RECORD_COMMAND, PFX_RECORD_CPU_TIME});
    set(RecordScope::call, {PFX_RECORD_CALL, PFX_RECORD_ENTRY, PFX_RECORD_PART, PFX_RECORD_REJECTED,
                            PFX_RECORD_URING_SUBMIT, PFX_RECORD_URING_COMPLETE});
    set(RecordScope::thread, {PFX_RECORD_SIGNAL, PFX_RECORD_SUMMARY_ROW, PFX_RECORD_WAITER,
                              PFX_RECORD_FIBERS, PFX_RECORD_CHILDREN, PFX_RECORD_SPAN});
    set(RecordScope::thread, {PFX_RECORD_SENT_SIGNAL, PFX_RECORD_ERROR_OUTPUT, PFX_RECORD_FINDING});
    return table;
  }();
  return scopes[header.type];
}

// Of a record with the scope `call`: whether it is an io_uring operation's.
inline bool is_of_operation(const pfx_header& header) {
  return header.flags & PFX_CALL_URING || header.type > PFX_RECORD_REJECTED;
}

inline bool is_of_fault(const pfx_header& header) { return header.flags & PFX_CALL_OF_FAULT; }

inline bool is_of_syscall(const pfx_header& header) {
  return scope_of(header) == RecordScope::call && !is_of_operation(header) && !is_of_fault(header);
}

// Of a record with a stack: whether its first frame may be at any instruction.
inline bool was_interrupted(const pfx_header& header) {
  return header.type == PFX_RECORD_SIGNAL || header.flags & PFX_CALL_INTERRUPTED;
}

// A thread numbers its calls with 32 bits, which wrap around.
inline bool is_before(uint32_t sequence, uint32_t other) {
  return static_cast<int32_t>(sequence - other) < 0;
}

}  // namespace pfx
