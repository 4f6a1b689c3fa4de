#pragma once

#include <memory>

#include "pfx/decode/options.hpp"
#include "pfx/process/events.hpp"
#include "pfx/report/output.hpp"
#include "pfx/report/text_config.hpp"
#include "pfx/report/text_extension.hpp"

namespace pfx {

// Writes a Perfetto trace: a track for each thread, a slice for each call, and marks for signals,
// exits and loss. `code` gives stacks and the names of addresses, and may be null.
std::unique_ptr<EventSink> make_perfetto_report(Output& output, const DecodeOptions& options,
                                                const TextConfig& text,
                                                TextExtension* code = nullptr);

}  // namespace pfx
