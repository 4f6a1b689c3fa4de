// The settings that all reports share.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "pfx/base/number_set.hpp"
#include "pfx/decode/options.hpp"
#include "pfx/symbols/config.hpp"

namespace pfx {

enum class Format : uint8_t { text, json, perfetto, folded };
inline constexpr std::array<std::string_view, 4> format_names{"text", "json", "perfetto", "folded"};
inline std::string_view name_of(Format format) { return format_names[static_cast<size_t>(format)]; }

// The messages that -q and -e quiet= turn off.
struct Quiet {
  bool attach = false;
  bool exit = false;
  bool path_resolution = false;
  bool personality = false;
  bool thread_execve = false;
};

// -y, -yy and -e decode-fds=.
struct DescriptorDetails {
  bool path = false;
  bool socket = false;
  bool dev = false;
  bool pidfd = false;
  bool eventfd = false;
  bool signalfd = false;

  bool any() const { return path || socket || dev || pidfd || eventfd || signalfd; }
};

// What is shown about a call besides its arguments, in any format that has a place for it.
struct CallDetails {
  bool dumps() const { return !dump_reads.is_nothing() || !dump_writes.is_nothing(); }

  DescriptorDetails descriptors;
  bool instruction_pointer = false;  // -i
  bool syscall_number = false;       // -n
  bool pid_translation = false;      // --pidns-translation
  bool time_split = false;           // --why
  NumberSet dump_reads;              // -e read=
  NumberSet dump_writes;             // -e write=
  Quiet quiet;
  bool quiet_chosen = false;  // by an option, and not by default
};

struct ReportConfig {
  // How much of a buffer a report may capture and show, if by itself it would take `usual_bytes`.
  uint32_t payload_limit(uint32_t usual_bytes) const {
    return string_limit_given ? std::min(usual_bytes, decode.string_limit) : usual_bytes;
  }

  Format format = Format::text;
  DecodeOptions decode;  // `color` is left to the text report
  bool string_limit_given = false;
  CallDetails details;
  CodeConfig code;
  bool io_uring = false;        // show its operations too
  bool faults = false;          // and major page faults
  bool blocked = false;         // --blocked
  bool finds_causes = false;    // of failures, which only a live trace can
  bool ranks_by_calls = false;  // -S calls; otherwise reports rank by time
};

}  // namespace pfx
