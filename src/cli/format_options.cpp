#include <sys/stat.h>

#include <filesystem>

#include "pfx/cli/config.hpp"
#include "pfx/cli/option_table.hpp"
#include "pfx/cli/values.hpp"

namespace pfx {
namespace {

bool is_same_file(const std::string& one, const std::string& other) {
  struct stat a {};
  struct stat b {};
  if (stat(one.c_str(), &a) == 0 && stat(other.c_str(), &b) == 0) {
    return a.st_dev == b.st_dev && a.st_ino == b.st_ino && !S_ISCHR(a.st_mode);
  }
  namespace fs = std::filesystem;
  std::error_code ignored;
  return !other.empty() && fs::absolute(one, ignored).lexically_normal() ==
                               fs::absolute(other, ignored).lexically_normal();
}

void finish_recording(Config& config) {
  FormatConfig& format = config.format;
  if (format.record.empty()) {
    if (format.keep_last_bytes == 0) return;
    throw Error("--keep-last needs a file to write; add --record FILE");
  }
  if (is_same_file(format.record, config.output.path)) {
    throw Error("--record and -o name the same file; give each its own");
  }
  if (format.record == "-" && !config.target.command.empty()) {
    throw Error("the command's output would mix with a recording on stdout; give --record a file");
  }
  format.record_only =
      config.output.path.empty() && !format.format_given && !config.summary.with_calls;
  if (format.record_only && format.keep_last_bytes != 0 && config.output.max_bytes != 0) {
    throw Error("--keep-last sets the size of this recording; leave out --max-output");
  }
}

void finish_replay(Config& config) {
  const FormatConfig& format = config.format;
  if (format.replay.empty()) return;
  const TargetConfig& target = config.target;
  if (!target.command.empty() || !target.pids.empty() || !target.tids.empty()) {
    throw Error("--replay reads a file and traces nothing; leave out the command, -p and --tid");
  }
  const ScopeConfig& scope = config.scope;
  if (scope.is_open_ended() || scope.check || !scope.comm_globs.empty() || !scope.users.empty() ||
      !scope.excluded_pids.empty() || target.detach_on_exec) {
    throw Error(
        "--replay cannot choose processes; give --cgroup, --container, --pod, --all, --comm, "
        "--uid, --exclude-pid and -b with --record");
  }
  if (!format.record.empty()) {
    throw Error("--replay cannot be combined with --record; leave one out");
  }
  if (format.replay != "-" && is_same_file(format.replay, config.output.path)) {
    throw Error("-o would overwrite the recording that --replay reads; give -o another file");
  }
  config.has_target = true;
}

void finish_perfetto(const Config& config) {
  if (config.format.format != Format::perfetto) return;
  if (config.output.path.empty()) {
    throw Error("--format perfetto is binary; give it a file with -o");
  }
  if (config.output.per_thread || config.output.append) {
    throw Error("--format perfetto writes one whole trace; leave out -ff and -A");
  }
}

}  // namespace

void declare_format_options(OptionTable& table, Config& config) {
  FormatConfig& format = config.format;
  table.group("Formats");
  table.value("--format", "text|json|perfetto|folded",
              "write text (default), JSON Lines, a Perfetto timeline or folded stacks",
              [&format](std::string_view name) {
                format.format = parse_choice<Format>(name, {{"text", Format::text},
                                                            {"json", Format::json},
                                                            {"perfetto", Format::perfetto},
                                                            {"folded", Format::folded}});
                format.format_given = true;
              });
  table.value("--record", "FILE",
              "store the calls in FILE; print them too only with -o, --format or -C",
              [&format](std::string_view path) { format.record = parse_text(path); });
  table.value("--keep-last", "SIZE",
              "with --record, hold the newest SIZE in memory; write at exit or on SIGUSR2",
              [&format](std::string_view size) {
                format.keep_last_bytes = parse_size(size, 4 * kibibyte, 64 * gibibyte);
              });
  table.value("--replay", "FILE", "read the calls from a recording; needs no root",
              [&format](std::string_view path) { format.replay = parse_text(path); });
}

void finish_format_options(Config& config) {
  finish_recording(config);
  finish_replay(config);
  finish_perfetto(config);
  // A replay may filter otherwise than its recording did, so both count the calls themselves.
  config.summary.counts_stream |= !config.format.record.empty() || !config.format.replay.empty();
}

}  // namespace pfx
