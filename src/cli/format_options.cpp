#include <sys/stat.h>

#include <filesystem>

#include "pfx/base/values.hpp"
#include "pfx/cli/option_table.hpp"
#include "pfx/cli/options.hpp"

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
  store::Config& store = config.store;
  if (store.record.empty()) {
    if (store.keep_last_bytes == 0) return;
    throw Error("--keep-last needs a file to write; add --record FILE");
  }
  if (is_same_file(store.record, config.output.path)) {
    throw Error("--record and -o name the same file; give each its own");
  }
  if (store.record == "-" && !config.target.command.empty()) {
    throw Error("the command's output would mix with a recording on stdout; give --record a file");
  }
  store.record_only =
      config.output.path.empty() && !config.format_given && !config.summary.with_calls;
  if (store.record_only && store.keep_last_bytes != 0 && config.output.max_bytes != 0) {
    throw Error("--keep-last sets the size of this recording; leave out --max-output");
  }
}

void finish_replay(Config& config) {
  const store::Config& store = config.store;
  if (store.replay.empty()) return;
  const TargetConfig& target = config.target;
  if (!target.command.empty() || target.attaches()) {
    throw Error("--replay reads a file and traces nothing; leave out the command, -p and --tid");
  }
  const SelectionConfig& selection = config.selection;
  if (selection.is_open_ended() || selection.check || !selection.comm_globs.empty() ||
      !selection.users.empty() || !selection.excluded_pids.empty() || target.detach_on_exec) {
    throw Error(
        "--replay cannot choose processes; give --cgroup, --container, --pod, --all, --comm, "
        "--uid, --exclude-pid and -b with --record");
  }
  if (!store.record.empty()) {
    throw Error("--replay cannot be combined with --record; leave one out");
  }
  if (store.replay != "-" && is_same_file(store.replay, config.output.path)) {
    throw Error("-o would overwrite the recording that --replay reads; give -o another file");
  }
  config.has_target = true;
}

void finish_perfetto(const Config& config) {
  if (config.format != Format::perfetto) return;
  if (config.output.path.empty()) {
    throw Error("--format perfetto is binary; give it a file with -o");
  }
  if (config.output.per_thread || config.output.append) {
    throw Error("--format perfetto writes one whole trace; leave out -ff and -A");
  }
}

}  // namespace

void declare_format_options(OptionTable& table, Config& config) {
  store::Config& store = config.store;
  table.section("Formats");
  table.value("--format", "text|json|perfetto|folded",
              "write text (default), JSON Lines, a Perfetto timeline or folded stacks",
              [&config](std::string_view name) {
                config.format = parse_choice<Format>(name, {{"text", Format::text},
                                                            {"json", Format::json},
                                                            {"perfetto", Format::perfetto},
                                                            {"folded", Format::folded}});
                config.format_given = true;
              });
  table.value("--record", "FILE",
              "store the calls in FILE; print them too only with -o, --format or -C",
              [&store](std::string_view path) { store.record = parse_text(path); });
  table.value("--keep-last", "SIZE",
              "with --record, hold the newest SIZE in memory; write at exit or on SIGUSR2",
              [&store](std::string_view size) {
                store.keep_last_bytes = parse_size(size, 4 * kibibyte, 64 * gibibyte);
              });
  table.value("--replay", "FILE", "read the calls from a recording; needs no root",
              [&store](std::string_view path) { store.replay = parse_text(path); });
}

void finish_format_options(Config& config) {
  finish_recording(config);
  finish_replay(config);
  finish_perfetto(config);
}

}  // namespace pfx
