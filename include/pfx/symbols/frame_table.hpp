#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "pfx/process/events.hpp"
#include "pfx/report/call_code.hpp"
#include "pfx/symbols/wire.h"

namespace pfx {

// Ends the text with a newline, and escapes any other in it.
std::string as_one_line(std::string_view text);

struct Frame {
  // Innermost first, and never empty; all but the last were inlined.
  std::vector<CodeFrame> functions;
  uint16_t flags = 0;
  std::string lines;       // one for each function, in strace's form less " > "; raw bytes
  std::string text;        // the same with " > ", and printable
  std::string definition;  // what `functions` points into

  bool is_cut() const { return flags & PFX_FRAME_CUT; }
};

struct ListingLine {
  pfx_listing_line place;
  std::string text;  // raw bytes
};

// The frames that the stream has defined so far, whatever a recording claims. It must be given
// each event before the reports that use it.
class FrameTable final : public EventSink, public CallCode {
 public:
  // What to show; a recording may hold more.
  struct Wanted {
    bool stacks = false;
    bool source = false;
    bool names = false;
  };

  explicit FrameTable(Wanted wanted) : wanted_(wanted) {}

  void on_code_record(const pfx_header& header, Bytes record) override;

  // The ids of a call's frames, as bytes: equal for equal stacks.
  static std::string_view stack_of(const Call& call);
  // Calls visit(id, frame) for each frame, innermost first.
  template <typename Visit>
  void for_each_frame(std::string_view stack, Visit&& visit) const {
    for (size_t at = 0; at + sizeof(uint32_t) <= stack.size(); at += sizeof(uint32_t)) {
      const auto id = load<uint32_t>(std::as_bytes(std::span(stack).subspan(at)));
      if (id < frames_.size()) visit(id, frames_[id]);
    }
  }
  std::span<const ListingLine> listing_of(uint32_t frame) const;
  // The variable that a futex call is about; empty for any other call.
  std::string_view lock_of(const Call& call);

  std::span<const CodeFrame> frames(const Call& call) override;
  bool stack_was_cut(const Call& call) override;
  std::string_view address_name(const Call& call, uint64_t address) override;

 private:
  void add_frame(Bytes record);
  void add_listing(Bytes record);

  Wanted wanted_;
  std::deque<Frame> frames_;
  std::unordered_map<uint32_t, std::vector<ListingLine>> listings_;
  std::vector<CodeFrame> answer_;
};

}  // namespace pfx
