#pragma once

#include <chrono>
#include <functional>
#include <map>

#include "pfx/failures/attempt.hpp"
#include "pfx/failures/finding.hpp"
#include "pfx/process/enricher.hpp"
#include "pfx/process/file_access.hpp"
#include "pfx/process/tracker.hpp"

namespace pfx {

// Looks up what a hook cannot see: the interpreter that an exec lacked, who holds a port, and the
// command line of a sender's parent. Runs on the decoding thread.
//
// An answer serves for a second, and all lookups together get a tenth of the time, so that a flood
// of failures cannot stall the trace.
class Investigator final : public FactFinder, public EventSink {
 public:
  Investigator(Tracker& tracker, FileAccess& files);

  void add_facts(const pfx_header& header, Bytes record, std::vector<std::byte>& added) override;
  void on_call(const Call& call) override;
  void on_other_record(const pfx_header& header, Bytes record) override;

 private:
  using Clock = std::chrono::steady_clock;
  using Lookup = std::function<std::optional<LateFinding>(Clock::time_point deadline)>;

  void ask(const pfx_header& about, const std::string& question, const std::string& subject,
           const Lookup& lookup);
  void ask_for_interpreter(const CallMeaning& meaning, const pfx_header& about,
                           const pfx_failure& facts);
  void ask_for_port_holder(const CallMeaning& meaning, const pfx_header& about,
                           const pfx_failure& facts);

  FileAccess& files_;
  MeaningReader reader_;
  NamedFiles named_files_;
  std::map<std::string, std::optional<LateFinding>> answers_;  // by question
  Clock::time_point answers_since_;
  Clock::duration allowance_;
  Clock::time_point allowance_at_ = Clock::now();
  std::vector<std::byte> found_;  // records that are yet to enter the stream
};

}  // namespace pfx
