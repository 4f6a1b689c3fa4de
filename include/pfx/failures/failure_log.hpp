#pragma once

#include <map>
#include <unordered_map>

#include "pfx/failures/deaths.hpp"
#include "pfx/failures/error_lines.hpp"
#include "pfx/failures/process_failures.hpp"

namespace pfx {

// Follows each process, and gathers the failures and deaths that are worth a row.
class FailureLog {
 public:
  // `output_bytes` is how much of the end of each write to stderr it may use.
  explicit FailureLog(size_t output_bytes) : output_bytes_(output_bytes) {}

  void add_thread(const Thread& thread, const Thread* parent);
  void add_call(const Call& call);
  void add_signal(const Signal& signal, const TraceContext& context);
  // `thread` is the one in the record's header, or null if that has ended.
  void add_record(const Thread* thread, const pfx_header& header, Bytes record);
  void end_thread(const ThreadEnd& end);
  void end_trace();

  const FailureTable& failures() const { return failures_; }
  const DeathTable& deaths() const { return deaths_; }
  const LeftOut& left_out() const { return left_out_; }
  bool lacks_facts() const { return lacks_facts_; }
  bool lacks_paths() const { return lacks_paths_; }
  bool lacks_name_cache() const { return lacks_name_cache_; }
  bool skipped_lookups() const { return skipped_lookups_; }

 private:
  struct Followed {
    ProcessFailures failures;
    ErrorLines lines;
    SignalOrigins signals;
    std::optional<ProcessKey> parent;  // if it is traced
    // Its latest child, if that ended quietly. It gets a row only if this process fails next.
    std::unique_ptr<Death> quiet_child;
    uint64_t chain_of_child = 0;  // of its latest child; 0 if that succeeded
  };

  Followed& followed(const Process& process);
  void add_error_output(const Thread& thread, Bytes record);
  void add_finding(const Thread* thread, Bytes record);
  void add_death(Followed& process, Death death);

  size_t output_bytes_;
  MeaningReader meanings_;
  AttemptReader attempts_;
  FailureTable failures_;
  DeathTable deaths_;
  std::unordered_map<ProcessKey, Followed> processes_;
  // The parents of senders, by pid, until their command lines come.
  std::multimap<uint32_t, std::weak_ptr<NamedProcess>> awaited_parents_;
  uint64_t serial_ = 0;
  LeftOut left_out_;
  bool lacks_facts_ = false;
  bool lacks_paths_ = false;
  bool lacks_name_cache_ = false;
  bool skipped_lookups_ = false;
};

}  // namespace pfx
