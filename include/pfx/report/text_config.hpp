#pragma once

#include <cstdint>
#include <optional>

#include "pfx/filter/number_set.hpp"

namespace pfx {

enum class ColorWhen : uint8_t { automatic, always, never };
enum class TimeFormat : uint8_t { none, time_of_day, unix_time };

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

// What surrounds a call on its line. Precisions are digits after the point: 0, 3, 6 or 9.
struct TextConfig {
  TimeFormat time_format = TimeFormat::none;  // -t
  unsigned time_precision = 0;
  std::optional<unsigned> relative_precision;  // -r
  std::optional<unsigned> duration_precision;  // -T
  bool instruction_pointer = false;            // -i
  bool syscall_number = false;                 // -n
  unsigned result_column = 40;                 // -a
  bool always_show_pid = false;
  bool thread_names = false;     // -Y
  bool pid_translation = false;  // --pidns-translation
  DescriptorDetails descriptors;
  NumberSet dump_reads;   // -e read=
  NumberSet dump_writes;  // -e write=
  ColorWhen color = ColorWhen::automatic;
  Quiet quiet;
  bool quiet_chosen = false;  // by an option, and not by default
};

}  // namespace pfx
