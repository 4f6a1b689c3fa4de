#include "pfx/session/recording.hpp"

#include "pfx/session/recorded_options.hpp"
#include "pfx/store/flight_recorder.hpp"

namespace pfx {
namespace {

std::unique_ptr<store::Recorder> make_recorder(const Config& config) {
  const FormatConfig& format = config.format;
  if (format.record.empty()) return nullptr;
  store::Properties properties = describe_recording(config);
  if (format.keep_last_bytes != 0) {
    // The count began with calls that are no longer there.
    properties.erase("syscall_limit");
    return std::make_unique<store::FlightRecorder>(format.record, std::move(properties),
                                                   format.keep_last_bytes);
  }
  return std::make_unique<store::FileWriter>(store::create_recording(format.record), format.record,
                                             properties, config.output.max_bytes);
}

}  // namespace

Recording::Recording(const Config& config, RecordSink& next)
    : file_(make_recorder(config)), next_(next) {}

}  // namespace pfx
