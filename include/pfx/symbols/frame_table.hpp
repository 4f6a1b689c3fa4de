#pragma once

#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "pfx/decode/meaning.hpp"
#include "pfx/events/events.hpp"
#include "pfx/records/code.h"
#include "pfx/symbols/config.hpp"

namespace pfx {

// Names are raw bytes, and empty where unknown.
struct CodeFrame {
  std::string_view language;  // if so, it has no module, address or offset
  std::string_view module;
  std::string_view function;
  std::string_view file;
  uint64_t address = 0;  // in the module
  uint64_t offset = 0;   // in the function
  uint32_t line = 0;
  bool inlined = false;
  std::string_view build_id;  // in hex; given only if the module's file was out of reach
};

// Like "load (db.py:88)" in a language, "flush" in native code, and "app+0x1b40" without a name.
std::string brief_name(const CodeFrame& frame);

// Ends the text with a newline, and escapes any other in it.
std::string as_one_line(std::string_view text);

struct Frame {
  // Innermost first, and never empty; all but the last were inlined.
  std::vector<CodeFrame> functions;
  uint16_t flags = 0;
  std::string lines;  // one for each function, in strace's form less " > "; raw bytes
  std::string text;   // the same with " > ", and printable
  std::vector<std::string> shown_lines;  // the same without " > " or newlines
  std::string definition;                // what `functions` points into
  uint32_t folded_id = 0;                // what stands for it in a folded stack

  bool is_cut() const { return flags & PFX_FRAME_CUT; }
  bool is_known_in_language() const {
    return flags & PFX_FRAME_LANGUAGE && !functions.back().function.empty();
  }
};

struct ListingLine {
  pfx_listing_line place;
  std::string text;  // raw bytes
};

// The frames that the stream has defined so far, whatever a recording claims. It must be given
// each event before the reports that use it.
class FrameTable final : public EventSink {
 public:
  // `wanted` says what to show; a recording may hold more.
  explicit FrameTable(const CodeConfig& wanted) : wanted_(wanted) {}

  bool shows_stacks() const { return wanted_.stacks; }
  bool shows_names() const { return wanted_.symbols; }

  void on_other_record(const pfx_header& header, Bytes record) override;

  // The ids of a call's frames, as bytes: equal for equal stacks.
  static std::string_view stack_of(const Call& call);
  std::string_view shown_stack(const Call& call) const {
    return wanted_.stacks ? stack_of(call) : "";
  }
  // The stack for the shorter views. If it has a known frame of a language, it loses those of the
  // interpreter and of the C library's start-up, and no longer tells which methods were inlined.
  // The result is `stack` itself, or lies in `buffer`.
  std::string_view folded(std::string_view stack, std::string& buffer) const;
  // Calls visit(id, frame) for each frame, innermost first.
  template <typename Visit>
  void for_each_frame(std::string_view stack, Visit&& visit) const {
    for (size_t at = 0; at + sizeof(uint32_t) <= stack.size(); at += sizeof(uint32_t)) {
      const auto id = load<uint32_t>(std::as_bytes(std::span(stack).subspan(at)));
      const std::deque<Frame>& frames = id & uninlined_bit ? uninlined_ : frames_;
      if (const uint32_t index = id & ~uninlined_bit; index < frames.size())
        visit(id, frames[index]);
    }
  }
  std::vector<const Frame*> frames_of(std::string_view stack) const;
  // "comm;main;flush;write", for flame-graph tools. `leaves` go on from the innermost frame.
  std::string flame_line(std::string_view root, std::string_view stack,
                         std::initializer_list<std::string_view> leaves) const;
  std::span<const ListingLine> listing_of(uint32_t frame) const;
  // The variable that a futex call is about; empty for any other call.
  std::string_view lock_of(const Call& call);

  // The folded stack as raw text, one frame a line; nothing if the call has none.
  std::optional<std::string> lines_of(const Call& call) const;
  // Empty if the address has no name.
  std::string_view address_name(const Call& call, uint64_t address);

 private:
  static constexpr uint32_t uninlined_bit = 1U << 31;

  void add_frame(Bytes record);
  void read_frame(Frame& frame, Bytes record, uint16_t flags) const;
  void add_listing(Bytes record);

  CodeConfig wanted_;
  MeaningReader reader_;
  std::deque<Frame> frames_;
  // Plain copies of a language's inlined frames, for folded stacks. Their ids have `uninlined_bit`.
  std::deque<Frame> uninlined_;
  std::unordered_map<std::string, uint32_t> folded_ids_;  // of a language's frames, by their places
  std::unordered_map<uint32_t, std::vector<ListingLine>> listings_;
};

}  // namespace pfx
