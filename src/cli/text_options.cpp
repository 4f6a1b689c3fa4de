// What a line shows, and how.
#include <fmt/core.h>

#include <memory>

#include "pfx/base/values.hpp"
#include "pfx/cli/options.hpp"

namespace pfx {
namespace {

constexpr uint64_t widest_column = 1000;

unsigned parse_precision(std::string_view text) {
  return parse_choice<unsigned>(text, {{"s", 0}, {"ms", 3}, {"us", 6}, {"ns", 9}});
}

// "[format:]FORMAT,[precision:]PRECISION", in any order.
void parse_timestamps(std::string_view settings, TextConfig& text) {
  if (text.time_format == TimeFormat::none) text.time_format = TimeFormat::time_of_day;
  for (std::string_view term : split(settings)) {
    const auto take = [&term](std::string_view label) {
      const bool labelled = equal_ignoring_case(term.substr(0, label.size()), label);
      if (labelled) term.remove_prefix(label.size());
      return labelled;
    };
    if (!take("format:") && (take("precision:") || term.size() <= 2)) {
      text.time_precision = parse_precision(term);
    } else {
      text.time_format = parse_choice<TimeFormat>(term, {{"none", TimeFormat::none},
                                                         {"time", TimeFormat::time_of_day},
                                                         {"unix", TimeFormat::unix_time}});
    }
  }
}

DescriptorDetails parse_descriptor_details(std::string_view text) {
  using Details = DescriptorDetails;
  const auto [inverted, terms] = parse_set_syntax(text);
  Details details{inverted, inverted, inverted, inverted, inverted, inverted};
  for (const std::string_view term : terms) {
    details.*parse_choice<bool Details::*>(term, {{"path", &Details::path},
                                                  {"socket", &Details::socket},
                                                  {"dev", &Details::dev},
                                                  {"pidfd", &Details::pidfd},
                                                  {"eventfd", &Details::eventfd},
                                                  {"signalfd", &Details::signalfd}}) = !inverted;
  }
  return details;
}

void parse_pid_details(std::string_view set, Config& config) {
  TextConfig& text = config.text;
  const auto [inverted, terms] = parse_set_syntax(set);
  text.thread_names = config.details.pid_translation = inverted;
  for (const std::string_view term : terms) {
    *parse_choice<bool*>(term, {{"comm", &text.thread_names},
                                {"pidns", &config.details.pid_translation}}) = !inverted;
  }
}

void declare_time_options(OptionTable& table, TextConfig& text) {
  table.flag("-t", "show the time of day; -tt with microseconds; -ttt as Unix time",
             [&text, uses = 0]() mutable {
               ++uses;
               text.time_format = uses > 2 ? TimeFormat::unix_time : TimeFormat::time_of_day;
               text.time_precision = uses > 1 ? 6 : 0;
             });
  table.optional_value("--absolute-timestamps", "FORMAT,PRECISION", "time",
                       "show the time as time, unix or none, in s, ms, us or ns",
                       [&text](std::string_view settings) { parse_timestamps(settings, text); });
  table.alias("--timestamps");
  table.optional_value(
      "-r,--relative-timestamps", "s|ms|us|ns", "us", "show the time since the previous line",
      [&text](std::string_view unit) { text.relative_precision = parse_precision(unit); });
  table.optional_value(
      "-T,--syscall-times", "s|ms|us|ns", "us", "show the time spent in each call",
      [&text](std::string_view unit) { text.duration_precision = parse_precision(unit); });
}

void declare_line_options(OptionTable& table, Config& config) {
  TextConfig& text = config.text;
  table.flag("-i,--instruction-pointer", "show where each call was made",
             config.details.instruction_pointer);
  table.flag("-n,--syscall-number", "show each call's number", config.details.syscall_number);
  table.flag("--always-show-pid", "start every line with its thread id", text.always_show_pid);
  table.value("-a,--columns", "COLUMN", "align results at this column (default 40)",
              [&text](std::string_view column) {
                text.result_column = parse_number(column, 0, widest_column);
              });
}

void declare_style_options(OptionTable& table, DecodeOptions& decode) {
  struct Sets {
    SyscallSet raw;
    SyscallSet verbose = SyscallSet::everything();
    SyscallSet abbrev = SyscallSet::everything();
  };
  const auto sets = std::make_shared<Sets>();
  decode.style_of = [sets](Abi abi, const Syscall& call) {
    return CallStyle{.raw = sets->raw.contains(abi, call.number, call.subcall),
                     .dereference = sets->verbose.contains(abi, call.number, call.subcall),
                     .abbreviate = sets->abbrev.contains(abi, call.number, call.subcall)};
  };
  table.flag("-v,--no-abbrev", "show structs and environments in full",
             [sets] { sets->abbrev = {}; });
  table.value("--abbrev", "SET", "abbreviate these syscalls only", [sets](std::string_view set) {
    sets->abbrev = SyscallSet::parse(set, "-e abbrev=");
  });
  table.value(
      "--verbose", "SET", "show the structs of these syscalls only",
      [sets](std::string_view set) { sets->verbose = SyscallSet::parse(set, "-e verbose="); });
  table.value("--raw", "SET", "show the arguments of these syscalls in hex",
              [sets](std::string_view set) { sets->raw = SyscallSet::parse(set, "-e raw="); });
}

void declare_value_options(OptionTable& table, Config& config) {
  DecodeOptions& decode = config.decode;
  table.value("-s,--string-limit", "N", "show up to N bytes of a buffer (default 32)",
              [&config](std::string_view text) {
                const uint64_t limit = parse_size(text, 0, 2 * gibibyte);
                config.decode.string_limit = std::min<uint64_t>(limit, max_string_limit);
                config.string_limit_given = true;
                if (limit <= max_string_limit) return;
                config.warnings.push_back(
                    fmt::format("-s {} is past the limit of {} bytes; longer buffers end with ...",
                                limit, max_string_limit));
              });
  table.flag("-N,--arg-names", "show the names of arguments", decode.argument_names);
  table.flag("-x", "show strings that are not ASCII in hex; -xx all strings",
             [&decode, uses = 0]() mutable {
               decode.hex_strings = ++uses > 1 ? HexStrings::all : HexStrings::non_ascii;
             });
  table.optional_value("--strings-in-hex", "none|non-ascii-chars|non-ascii|all", "all",
                       "choose what is escaped in hex", [&decode](std::string_view which) {
                         decode.hex_strings = parse_choice<HexStrings>(
                             which, {{"none", HexStrings::none},
                                     {"non-ascii-chars", HexStrings::non_ascii_characters},
                                     {"non-ascii", HexStrings::non_ascii},
                                     {"all", HexStrings::all}});
                       });
  table.value("-X,--const-print-style", "raw|abbrev|verbose",
              "show constants as numbers, names (default) or both",
              [&decode](std::string_view style) {
                decode.constants =
                    parse_choice<ConstantStyle>(style, {{"raw", ConstantStyle::raw},
                                                        {"abbrev", ConstantStyle::abbrev},
                                                        {"verbose", ConstantStyle::verbose}});
              });
}

void declare_detail_options(OptionTable& table, Config& config) {
  CallDetails& details = config.details;
  table.flag("-y", "show the paths of descriptors; -yy all that is known of them",
             [&details, uses = 0]() mutable {
               details.descriptors = parse_descriptor_details(++uses > 1 ? "all" : "path");
             });
  table.optional_value(
      "--decode-fds", "SET", "path",
      "show a descriptor's path, socket, dev, pidfd, eventfd or signalfd details",
      [&details](std::string_view set) { details.descriptors = parse_descriptor_details(set); });
  table.flag("-Y", "show the names of processes", config.text.thread_names);
  table.flag("--pidns-translation", "show ids in the tracer's pid namespace too",
             details.pid_translation);
  table.value("--decode-pids", "SET", "comm is -Y, and pidns is --pidns-translation",
              [&config](std::string_view set) { parse_pid_details(set, config); });
  table.value("--read", "SET", "dump the data read from these descriptors",
              [&details](std::string_view set) { details.dump_reads = parse_descriptor_set(set); });
  table.value(
      "--write", "SET", "dump the data written to these descriptors",
      [&details](std::string_view set) { details.dump_writes = parse_descriptor_set(set); });
}

}  // namespace

void declare_text_options(OptionTable& table, Config& config) {
  table.section("Lines");
  declare_time_options(table, config.text);
  declare_line_options(table, config);
  table.section("Arguments");
  declare_value_options(table, config);
  declare_style_options(table, config.decode);
  declare_detail_options(table, config);
}

}  // namespace pfx
