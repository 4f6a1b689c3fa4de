#pragma once

#include <memory>

#include "pfx/session/config.hpp"
#include "pfx/store/writer.hpp"

namespace pfx {

// Passes records on, and under --record stores them too.
class Recording final : public store::Recorder {
 public:
  // Creates the file; throws Error.
  Recording(const Config& config, RecordSink& next);

  void on_records(Bytes records) override {
    if (file_) file_->on_records(records);
    next_.on_records(records);
  }
  bool stopped() const override { return file_ && file_->stopped(); }
  void request_snapshot() override {
    if (file_) file_->request_snapshot();
  }
  void finish() override {
    if (file_) file_->finish();
  }

 private:
  std::unique_ptr<store::Recorder> file_;
  RecordSink& next_;
};

}  // namespace pfx
