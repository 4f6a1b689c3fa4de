// Folded stacks, for flame-graph tools: "comm;main;flush;write 1200" for each distinct stack.
#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <map>

#include "pfx/base/error.hpp"
#include "pfx/events/calls_in_progress.hpp"
#include "pfx/events/time_split.hpp"
#include "pfx/formats/report.hpp"
#include "pfx/records/fibers.hpp"

namespace pfx {
namespace {

// A program can make new thread names and stacks without end.
constexpr size_t max_stacks = 100'000;
constexpr size_t max_key_bytes = 32 << 20;

class FoldedReport final : public Report {
 public:
  // The weight is nanoseconds spent in the call, or else the number of calls.
  FoldedReport(const ReportTools& tools, const ReportConfig& config)
      : output_(tools.output),
        frames_(tools.frames),
        counts_calls_(config.ranks_by_calls),
        splits_time_(config.details.time_split && !counts_calls_) {}

  void on_start(const TraceContext& context) override { start_ns_ = context.start.header.time_ns; }
  void on_other_record(const pfx_header& header, Bytes record) override;
  void on_blocked(const Call& call) override;
  void on_call(const Call& call) override;
  void on_abandoned(const Thread& thread) override { blocked_.erase(syscall_of(thread)); }
  void on_thread_end(const ThreadEnd& end) override;
  void on_finish(const TraceEnd& end) override;

 private:
  // The thread's name, the frame ids, the syscall, its lock, and the part of its time.
  using Key = std::array<std::string, 5>;
  struct Blocked {
    Key key;
    uint64_t since_ns = 0;
  };

  void describe(const Call& call, Key& key);
  void add(const Key& key, uint64_t from_ns, uint64_t to_ns, uint64_t times = 1);
  void add_parts(const TimeSplit& split);

  Output& output_;
  FrameTable& frames_;
  bool counts_calls_;
  bool splits_time_;
  std::map<Key, uint64_t> weights_;
  size_t key_bytes_ = 0;
  uint64_t others_weight_ = 0;
  uint64_t start_ns_ = 0;
  CallsInProgress<Blocked> blocked_;
  // These are kept between calls for their capacity.
  Key key_;
  std::string frame_ids_;
};

void FoldedReport::describe(const Call& call, Key& key) {
  NameBuffer buffer;
  auto& [comm, stack, syscall, lock, part] = key;
  part.clear();
  comm = call.thread->comm;
  stack = frames_.folded(FrameTable::stack_of(call), frame_ids_);
  syscall = syscall_name(call.abi, call.number, call.subcall, buffer);
  lock = frames_.lock_of(call);
}

void FoldedReport::add(const Key& key, uint64_t from_ns, uint64_t to_ns, uint64_t times) {
  const uint64_t weight = times * (counts_calls_ ? 1 : to_ns - std::min(from_ns, to_ns));
  if (weight == 0) return;
  if (const auto known = weights_.find(key); known != weights_.end()) {
    known->second += weight;
  } else if (weights_.size() >= max_stacks || key_bytes_ >= max_key_bytes) {
    others_weight_ += weight;
  } else {
    weights_.emplace(key, weight);
    for (const std::string& part : key) key_bytes_ += part.size();
  }
}

// A fiber weighs as much as a call that was blocked throughout the trace.
void FoldedReport::on_other_record(const pfx_header& header, Bytes record) {
  if (header.type != PFX_RECORD_FIBERS) return;
  const auto [traits, fibers, unlisted] = read_fibers(record);
  const std::string stack(frames_.folded(traits.stack, frame_ids_));
  add({traits.kind, stack, fmt::format("[{}]", traits.wait_reason)}, start_ns_, header.time_ns,
      fibers.size());
  add({"(unlisted)", "", "[unknown]"}, start_ns_, header.time_ns, unlisted);
}

void FoldedReport::on_blocked(const Call& call) {
  Blocked& blocked = blocked_[call];
  describe(call, blocked.key);
  blocked.since_ns = call.entry_ns;
}

// A call that began before the trace, or that its thread died in, weighs the time it was seen for.
void FoldedReport::on_call(const Call& call) {
  if (Blocked* blocked = blocked_.find(call)) blocked->since_ns = call.exit_ns;
  blocked_.end(call);
  describe(call, key_);
  if (const auto split = splits_time_ ? time_split(call) : std::nullopt) return add_parts(*split);
  const bool was_timed = call.resumed || call.operation != 0 || call.duration_ns();
  add(key_, call.entry_ns, was_timed ? call.exit_ns : call.entry_ns);
}

void FoldedReport::add_parts(const TimeSplit& split) {
  std::string& part = key_.back();
  part = "[cpu]";
  add(key_, 0, split.cpu_ns);
  part = "[runq]";
  add(key_, 0, split.runq_ns);
  part.assign("[sleep").append(split.wait_in.empty() ? "" : " in ").append(split.wait_in) += ']';
  add(key_, 0, split.sleep_ns);
}

void FoldedReport::on_thread_end(const ThreadEnd& end) {
  for (const auto& [id, blocked] : blocked_.of(*end.thread))
    add(blocked.key, blocked.since_ns, end.time_ns);
  blocked_.erase_all_of(*end.thread);
}

void FoldedReport::on_finish(const TraceEnd& end) {
  for (const auto& [id, blocked] : blocked_.all()) add(blocked.key, blocked.since_ns, end.time_ns);
  // Calls from different places in one function fold into one line.
  std::map<std::string, uint64_t> lines;
  for (const auto& [key, weight] : weights_) {
    const auto& [comm, stack, syscall, lock, part] = key;
    lines[frames_.flame_line(comm, stack, {syscall, lock, part})] += weight;
  }
  if (others_weight_ != 0) {
    lines["(others)"] = others_weight_;
    notify(fmt::format("only {} stacks fit, and the rest count as (others); trace less with -e",
                       weights_.size()));
  }
  output_.lift_limit();
  for (const auto& [line, weight] : lines) output_.write(fmt::format("{} {}\n", line, weight));
  output_.flush();
}

}  // namespace

ReportRecipe folded_report(const ReportConfig& config) {
  return {{.calls = every_call, .blocked_calls = true, .exact_times = true},
          [&config](const ReportTools& tools) {
            return std::make_unique<FoldedReport>(tools, config);
          }};
}

}  // namespace pfx
