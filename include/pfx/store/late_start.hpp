#pragma once

#include <cstdint>

#include "pfx/records/stream.hpp"
#include "pfx/store/prologue.hpp"

namespace pfx::store {

// Makes a stream look as if its trace had begun at a later time, for --since. The threads that are
// alive by then are simply there, and a call that is blocked then keeps its beginning.
class LateStart final : public RecordSink {
 public:
  LateStart(uint64_t since_ns, RecordSink& next);

  void on_records(Bytes records) override;
  // Whether the stream has come to that time.
  bool reached() const { return reached_; }

 private:
  void take_early(const pfx_header& header, Bytes record);

  uint64_t since_ns_;
  RecordSink& next_;
  Prologue prologue_;
  bool reached_ = false;
};

}  // namespace pfx::store
