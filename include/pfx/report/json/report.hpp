#pragma once

#include <optional>

#include "pfx/decode/decoder.hpp"
#include "pfx/report/json/values.hpp"
#include "pfx/report/report.hpp"

namespace pfx {

// Writes each event as one line of JSON. docs/formats.md has the schema.
class JsonReport final : public Report {
 public:
  JsonReport(const ReportTools& tools, const ReportConfig& config);

  void on_start(const TraceContext& context) override;
  void on_process(const Process& process, uint64_t time_ns) override;
  void on_thread_end(const ThreadEnd& end) override;
  void on_blocked(const Call& call) override;
  void on_call(const Call& call) override;
  void on_signal(const Signal& signal) override;
  void on_lost(const Thread* thread, uint64_t calls, uint64_t time_ns) override;
  void on_tick(uint64_t time_ns) override;
  void on_finish(const TraceEnd& end) override;

 private:
  JsonValues::AddressNamer address_namer();
  void begin_line(std::string_view type, const Thread* thread, uint64_t time_ns);
  void end_line(uint32_t tid);
  void write_thread(const Thread& thread);
  void write_call(const Call& call, CallPart part);
  void write_code(const Call& call);
  void write_data(const Call& call);

  Output& output_;
  DecodeOptions options_;
  CallDetails details_;
  FrameTable& frames_;
  const TraceContext* context_ = nullptr;
  const Call* call_ = nullptr;  // being written
  std::optional<Decoder> decoder_;
  // The latest line's thread, and its fields as they were written.
  Thread described_;
  TextBuffer description_;
  TextBuffer line_;
  JsonWriter json_{line_};
  JsonValues values_{line_, details_.descriptors, address_namer()};
  JsonResult result_{line_, details_.descriptors, address_namer()};
};

ReportRecipe json_report(const ReportConfig& config);

}  // namespace pfx
