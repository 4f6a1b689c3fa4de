#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "pfx/base/values.hpp"
#include "pfx/cli/option_table.hpp"
#include "pfx/cli/options.hpp"
#include "pfx/store/format.hpp"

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
  store.stream_is_kept = store.streams && !store.record.empty();
  if (store.streams) store.record = "-";
  if (store.record.empty()) {
    if (!store.node.empty()) throw Error("--node names a recording's machine; add --record FILE");
    if (store.keep_last_bytes == 0) return;
    throw Error("--keep-last needs a file to write; add --record FILE");
  }
  if (!store.streams && is_same_file(store.record, config.output.path)) {
    throw Error("--record and -o name the same file; give each its own");
  }
  if (store.record == "-" && !config.target.command.empty()) {
    throw Error("the command's output would mix with a recording on stdout; give --record a file");
  }
  store.record_only = store.streams || (config.output.path.empty() && !config.format_given &&
                                        !config.summary.with_calls);
  if (store.record_only && store.keep_last_bytes != 0 && config.output.max_bytes != 0) {
    throw Error("--keep-last sets the size of this recording; leave out --max-output");
  }
}

void refuse_live_options(const Config& config) {
  const SelectionConfig& selection = config.selection;
  if (!config.target.command.empty()) {
    throw Error("--replay reads a file and traces nothing; leave out the command");
  }
  if (selection.all || selection.check || config.target.detach_on_exec ||
      !selection.units.empty() || !selection.cgroups.empty() || !selection.containers_of.empty() ||
      !selection.users.empty() || !selection.pod_list.empty()) {
    throw Error(
        "--replay cannot use --all, --cgroup, --unit, --container-of, --pods-from, --uid, --check "
        "or "
        "-b; choose processes with -p, --comm, --container or --pod");
  }
  if (config.store.keep_last_bytes != 0) {
    throw Error("--keep-last is for a live trace; cut a recording with --since and --until");
  }
}

void finish_replay(Config& config) {
  const store::Config& store = config.store;
  if (store.replay.empty()) {
    if (!store.since && !store.until) return;
    throw Error("--since and --until narrow a recording; add --replay FILE, or use --timeout");
  }
  refuse_live_options(config);
  if (store.replay_is_list && store.replay.size() > 1) {
    throw Error("--replay-from takes the place of --replay; put all the recordings in one list");
  }
  if (std::ranges::count(store.replay, "-") > 1) {
    throw Error("stdin holds one recording; give --replay the others as files or named pipes");
  }
  config.has_target = true;
}

void finish_perfetto(const Config& config) {
  if (config.format != Format::perfetto) return;
  if (config.output.path.empty()) {
    throw Error("--format perfetto is binary; give it a file with -o");
  }
  if (config.output.append) {
    throw Error("--format perfetto writes one whole trace; leave out -A");
  }
}

}  // namespace

void declare_format_options(OptionTable& table, Config& config) {
  store::Config& store = config.store;
  table.section("Formats");
  table.value("--format", "text|json|perfetto|folded",
              "write text (default), JSON Lines, a Perfetto timeline or folded stacks",
              [&config](std::string_view name) {
                config.format = static_cast<Format>(parse_word(name, format_names));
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
  table.value("--node", "NAME", "what the recording calls this machine (default: its host name)",
              [&store](std::string_view name) {
                if (name.size() > store::longest_node_name)
                  throw BadValue("the limit is 253 bytes");
                store.node = parse_text(name);
              });
  table.value("--replay", "FILE", "read the calls from a recording; repeat it to merge several",
              [&store](std::string_view path) { store.replay.push_back(parse_text(path)); });
  table.value("--replay-from", "LIST",
              "merge the recordings that LIST names, a line each, as they come",
              [&store](std::string_view path) {
                store.replay.push_back(parse_text(path));
                store.replay_is_list = true;
              });
  table.flag("--stream", "record to stdout all that the other options need, and print nothing",
             store.streams);
  table.value("--since", "TIME", "replay from a time of day, or from +DURATION after the start",
              [&store](std::string_view text) { store.since = store::parse_moment(text); });
  table.value("--until", "TIME", "replay up to a time of day, or +DURATION after the start",
              [&store](std::string_view text) { store.until = store::parse_moment(text); });
}

void finish_format_options(Config& config) {
  finish_recording(config);
  finish_replay(config);
  finish_perfetto(config);
}

}  // namespace pfx
