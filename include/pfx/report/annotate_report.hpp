#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "pfx/report/output.hpp"
#include "pfx/symbols/frame_table.hpp"

namespace pfx {

// Ends the trace with the code around the busiest call sites in the program's own code.
class AnnotateReport final : public EventSink {
 public:
  // Sites are ranked by the time spent in their calls, or else by the number of calls.
  AnnotateReport(Output& output, const FrameTable& frames, bool ranks_by_calls)
      : output_(output), frames_(frames), ranks_by_calls_(ranks_by_calls) {}

  void on_call(const Call& call) override;
  void on_finish(const TraceEnd& end) override;

 private:
  struct CallSite {
    uint32_t id = 0;
    const Frame* frame = nullptr;
    uint64_t calls = 0;
    uint64_t errors = 0;
    uint64_t total_ns = 0;
    std::map<std::string, uint64_t, std::less<>> calls_by_syscall;
  };

  const CallSite* site_ending_at(const Frame& neighbour, uint64_t address) const;
  std::string describe(const CallSite& site, size_t rank) const;

  Output& output_;
  const FrameTable& frames_;
  bool ranks_by_calls_;
  std::unordered_map<uint32_t, CallSite> sites_;  // by frame id
};

}  // namespace pfx
