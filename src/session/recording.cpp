#include "pfx/session/recording.hpp"

#include "pfx/session/needs.hpp"
#include "pfx/session/recorded_options.hpp"

namespace pfx {
namespace {

// Empty unless an expression has more captured than the recording is to hold.
std::optional<Surplus> surplus_of(const Config& config) {
  const WhereCondition& where = config.filter.get<WhereCondition>();
  if (where.passes_all() && config.dump.on.passes_all()) return std::nullopt;
  Config unsearched = config;
  unsearched.filter.get<WhereCondition>() = unsearched.dump.on = {};
  return Surplus(config.decode, merged_needs(unsearched).copies_for_any(),
                 std::max(where.string_limit, config.dump.on.string_limit));
}

// Whether the kernel sends nothing of the calls that are not wanted.
bool kernel_filters_all(const Config& config) {
  const KernelFilter kernel = config.filter.lowered();
  return kernel.is_exact && !kernel.decides_at_exit() && config.stop.syscall_limit == 0;
}

}  // namespace

Recording::Recording(const Config& config, Pipeline& pipeline, RecordSink& next) {
  both_.next = &next;
  const store::Config& wanted = config.store;
  if (wanted.record.empty()) return;
  store::Properties properties = describe_recording(config);
  if (wanted.keep_last_bytes == 0) {
    file_ = std::make_unique<store::FileWriter>(store::create_recording(wanted.record),
                                                wanted.record, properties, config.output.max_bytes);
  } else {
    properties.erase("syscall_limit");  // the count began with calls that are no longer there
    auto recorder = std::make_unique<store::FlightRecorder>(wanted.record, std::move(properties),
                                                            wanted.keep_last_bytes);
    if (!config.dump.on.passes_all()) {
      Filter filter;
      filter.get<WhereCondition>() = config.dump.on;
      pipeline.filtered().add(matches_.emplace(filter));
      matches_->add(trigger_.emplace(wanted, config.dump.after_ns, *recorder, both_));
    }
    file_ = std::move(recorder);
  }
  both_.stored = file_.get();
  std::optional<Surplus> surplus = surplus_of(config);
  if (surplus || !kernel_filters_all(config)) {
    both_.stored =
        &filter_.emplace(config.filter, config.stop.syscall_limit, *file_, std::move(surplus));
  }
}

void Recording::Both::on_records(Bytes records) {
  if (stored) stored->on_records(records);
  next->on_records(records);
}

void Recording::on_records(Bytes records) {
  trigger_ ? trigger_->on_records(records) : both_.on_records(records);
}

void Recording::request_snapshot() {
  if (file_) file_->request_snapshot();
}

void Recording::finish() {
  if (trigger_) trigger_->finish();
  if (file_) file_->finish();
}

}  // namespace pfx
