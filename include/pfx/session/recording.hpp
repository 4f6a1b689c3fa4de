#pragma once

#include <memory>
#include <optional>

#include "pfx/filter/record_filter.hpp"
#include "pfx/session/pipeline.hpp"
#include "pfx/store/dump_trigger.hpp"

namespace pfx {

// Passes a live trace's records on, and under --record stores them too.
class Recording final : public store::Recorder {
 public:
  // Creates the file; throws Error. `next` leads into the pipeline.
  Recording(const Config& config, Pipeline& pipeline, RecordSink& next);

  void on_records(Bytes records) override;
  bool stopped() const override { return file_ && file_->stopped(); }
  void request_snapshot() override;
  void finish() override;

 private:
  struct Both final : RecordSink {
    void on_records(Bytes records) override;

    RecordSink* stored = nullptr;
    RecordSink* next = nullptr;
  };

  Both both_;
  std::unique_ptr<store::Recorder> file_;
  std::optional<RecordFilter> filter_;  // leads to the file
  std::optional<EventFilter> matches_;  // these two are for --dump-on
  std::optional<store::DumpTrigger> trigger_;
};

}  // namespace pfx
