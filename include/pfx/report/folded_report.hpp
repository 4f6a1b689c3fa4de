#pragma once

#include <array>
#include <map>
#include <string>

#include "pfx/report/output.hpp"
#include "pfx/symbols/frame_table.hpp"

namespace pfx {

// Folded stacks, for flame-graph tools: "comm;main;flush;write 1200" for each distinct stack.
class FoldedReport final : public EventSink {
 public:
  // The weight is nanoseconds spent in the call, or else the number of calls.
  FoldedReport(Output& output, FrameTable& frames, bool counts_calls)
      : output_(output), frames_(frames), counts_calls_(counts_calls) {}

  void on_call(const Call& call) override;
  void on_finish(const TraceEnd& end) override;

 private:
  // The thread's name, the frame ids, the syscall and its lock.
  using Key = std::array<std::string, 4>;

  std::string fold(const Key& key) const;

  Output& output_;
  FrameTable& frames_;
  bool counts_calls_;
  std::map<Key, uint64_t> weights_;
  Key key_;  // kept between calls for its capacity
};

}  // namespace pfx
