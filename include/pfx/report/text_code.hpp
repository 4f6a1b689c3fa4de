#pragma once

#include <string>

#include "pfx/report/text_extension.hpp"
#include "pfx/symbols/frame_table.hpp"

namespace pfx {

// Adds the stacks of -k and the names of --symbols to the text report.
class CodeLabels final : public TextExtension {
 public:
  CodeLabels(FrameTable& frames, bool prints_stacks)
      : frames_(frames), prints_stacks_(prints_stacks) {}

  void set_call(const Call* call) override { call_ = call; }
  void after_address(uint64_t address, TextBuffer& out) override;
  void after_call(const Call& call, TextBuffer& out) override;
  void after_signal(const Signal& signal, TextBuffer& out) override {
    after_call({.captured = signal.captured}, out);
  }

  // What --summary-by stack groups a call under: its lock, if it has one, then a line a frame.
  std::string_view summary_key(const Call& call);

 private:
  FrameTable& frames_;
  bool prints_stacks_;
  const Call* call_ = nullptr;
  std::string key_;
};

}  // namespace pfx
