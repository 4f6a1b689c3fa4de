#pragma once

#include <memory>
#include <vector>

#include "pfx/records/stream.hpp"

namespace pfx {

// Finds out something that only this machine can tell, and puts it in the stream as records, so
// that all later stages depend on records alone.
class FactFinder {
 public:
  virtual ~FactFinder() = default;
  // Appends the records that belong before this one, which is a TICK, the END or about a thread's
  // life. The tracker has taken all that came before it.
  virtual void add_facts(const pfx_header& header, Bytes record, std::vector<std::byte>& added) = 0;
};

// The first stage of a live trace. Runs on the decoding thread.
class Enricher final : public RecordSink {
 public:
  // `next` must lead to the tracker, and hold no record back.
  explicit Enricher(RecordSink& next) : next_(&next) {}

  template <typename Finder, typename... Arguments>
  void add_finder(Arguments&&... arguments) {
    finders_.push_back(std::make_unique<Finder>(std::forward<Arguments>(arguments)...));
  }
  // A stage that changes records on their way. It is given the next stage as its last argument.
  template <typename Stage, typename... Arguments>
  Stage& add_rewriter(Arguments&&... arguments) {
    rewriters_.push_back(std::make_unique<Stage>(std::forward<Arguments>(arguments)..., *next_));
    next_ = rewriters_.back().get();
    return static_cast<Stage&>(*next_);
  }

  // The stage of this type; null if none has been added.
  template <typename Stage>
  Stage* rewriter() const {
    for (const auto& stage : rewriters_) {
      if (auto* const found = dynamic_cast<Stage*>(stage.get())) return found;
    }
    return nullptr;
  }

  void on_records(Bytes records) override;

 private:
  RecordSink* next_;
  std::vector<std::unique_ptr<RecordSink>> rewriters_;
  std::vector<std::unique_ptr<FactFinder>> finders_;
  std::vector<std::byte> added_;
};

}  // namespace pfx
