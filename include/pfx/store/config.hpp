#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pfx/store/moment.hpp"

namespace pfx::store {

struct Config {
  std::string record;  // a path, "-" for stdout, or empty
  std::string node;    // what the recording calls this machine; empty for its host name
  std::vector<std::string> replay;  // paths, or "-" for stdin
  bool replay_is_list = false;      // --replay-from: its one path lists the recordings
  std::optional<Moment> since;
  std::optional<Moment> until;
  // The names of a merged replay's nodes, known once its files are open. Otherwise empty.
  std::vector<std::string> nodes;
  uint64_t keep_last_bytes = 0;
  // --record without -o or --format: calls are stored and not printed.
  bool record_only = false;
  // --stream: the recording goes to stdout, and the options of the reports only say what it needs.
  bool streams = false;
  bool stream_is_kept = false;  // it came with --record, which the reader will act on
};

}  // namespace pfx::store
