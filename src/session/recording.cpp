#include "pfx/session/recording.hpp"

#include "pfx/session/dumping_recorder.hpp"
#include "pfx/session/recorded_options.hpp"
#include "pfx/store/flight_recorder.hpp"

namespace pfx {
namespace {

std::unique_ptr<store::Recorder> make_recorder(const Config& config) {
  const store::Config& wanted = config.store;
  if (wanted.record.empty()) return nullptr;
  store::Properties properties = describe_recording(config);
  if (wanted.keep_last_bytes != 0) {
    // The count began with calls that are no longer there.
    properties.erase("syscall_limit");
    auto recorder = std::make_unique<store::FlightRecorder>(wanted.record, std::move(properties),
                                                            wanted.keep_last_bytes);
    if (config.dump.on.passes_all()) return recorder;
    return std::make_unique<DumpingRecorder>(config, std::move(recorder));
  }
  return std::make_unique<store::FileWriter>(store::create_recording(wanted.record), wanted.record,
                                             properties, config.output.max_bytes);
}

}  // namespace

Recording::Recording(const Config& config, RecordSink& next)
    : file_(make_recorder(config)), next_(next) {}

}  // namespace pfx
