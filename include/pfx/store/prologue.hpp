#pragma once

#include <map>
#include <vector>

#include "pfx/records/by_tid.hpp"
#include "pfx/records/stream.hpp"

namespace pfx::store {

// Whether the record is about one thread or process, and not about the whole trace.
inline bool belongs_to_thread(const pfx_header& header) {
  return header.pid != 0 && header.type != PFX_RECORD_START && header.type < PFX_RECORD_FIRST_CODE;
}

// Takes the records that a flight recorder evicts, and keeps what later records depend on: the
// start, names, code, the threads that are still alive, and the beginnings of their calls.
class Prologue {
 public:
  // `call_limit` bounds the bytes kept of calls that have not ended.
  explicit Prologue(size_t call_limit) : call_limit_(call_limit) {}

  void absorb(const pfx_header& header, Bytes record);
  // Records that stand in for all those absorbed.
  void write(RecordSink& sink) const;
  // Whether this later record belongs to a call that has ended or was not kept.
  bool orphans(const pfx_header& header) const;
  bool lacks_definitions() const { return lacks_definitions_; }

 private:
  using Records = std::vector<std::byte>;

  struct Process {
    Records identity;
    Records command;
    std::map<uint32_t, Records> threads;  // by tid
  };
  struct LatestCall {
    uint32_t sequence = 0;
    bool over = false;  // it has ended, or its beginning found no room
    Records records;
  };

  void absorb_thread(const pfx_header& header, Bytes record);
  void absorb_exec(const pfx_header& header, Bytes record);
  void absorb_exit(const pfx_header& header);
  void extend_call(const pfx_header& header, Bytes record);
  bool is_alive(const pfx_header& header) const;
  void restart_call(const pfx_header& header, bool over);
  bool has_room_for_definition(Bytes record);
  bool has_room_for_thread(const pfx_header& header);
  void forget_process(uint32_t pid);

  Records start_;
  std::map<std::pair<uint8_t, uint64_t>, Records> names_;  // by type and key
  Records code_;
  size_t definition_bytes_ = 0;
  bool lacks_definitions_ = false;
  std::map<uint32_t, Process> processes_;  // by pid
  size_t threads_ = 0;
  ByTid<LatestCall> calls_;
  size_t call_bytes_ = 0;
  size_t call_limit_;
};

}  // namespace pfx::store
