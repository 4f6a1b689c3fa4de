#pragma once

#include "pfx/decode/decoder.hpp"
#include "pfx/formats/json/stack.hpp"
#include "pfx/formats/json/values.hpp"
#include "pfx/formats/line_writer.hpp"

namespace pfx {

// A line of JSON while it is being built, and the fields that a call or a signal adds to it. It
// knows nothing of earlier lines, so each thread that formats calls can have one.
class JsonLine final : public CallFormatter {
 public:
  // The config must outlive it.
  JsonLine(const ReportConfig& config, FrameTable& frames, const TraceContext& context)
      : details_(config.details), frames_(frames), decoder_(config.decode, context) {}

  TextBuffer& text() { return text_; }
  JsonWriter& json() { return json_; }

  void add_blocked_call(const Call& call);
  void add_call(const Call& call);
  void add_signal_info(const Signal& signal);

  std::string_view finish_line(std::string_view start, const Call& call) override;

 private:
  JsonValues::AddressNamer address_namer();
  void write_call(const Call& call, CallPart part);
  void write_code(const Call& call);
  void write_data(const Call& call);

  const CallDetails& details_;
  FrameTable& frames_;
  StackWriter stacks_{frames_};
  Decoder decoder_;
  const Call* call_ = nullptr;  // being written
  TextBuffer text_;
  JsonWriter json_{text_};
  JsonValues values_{text_, details_.descriptors, address_namer()};
  JsonResult result_{text_, details_.descriptors, address_namer()};
};

}  // namespace pfx
