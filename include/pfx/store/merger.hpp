#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <queue>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "pfx/base/line_feed.hpp"
#include "pfx/base/wakeup.hpp"
#include "pfx/process/node_origin.hpp"
#include "pfx/records/stream.hpp"
#include "pfx/store/reader.hpp"

namespace pfx::store {

inline constexpr size_t max_nodes = 500;

// Reads one or more recordings as one stream, in the order of wall-clock time. It holds one block
// of each.
//
// Each recording is a node, and one that was merged before brings its own. Thread ids are left as
// they are, so each node's records go to a sink of its own. Times, cgroup ids and frame ids are
// rewritten to hold across the nodes, and times count from 1970. A single recording of one node
// passes unchanged.
class Merger {
 public:
  using Check = std::function<void(const std::string& path, const Properties&)>;
  using SinkOfNode = std::function<RecordSink&(uint32_t node)>;

  // Both throw Error. Of several files, one that cannot be read is left out, unless all are.
  // Once `interruption` is raised, every recording ends with what it has sent by then.
  Merger(const std::vector<std::string>& paths, const Wakeup& interruption);
  // Waits for the first recording that the list names; the others join as they are named. One that
  // fails, or holds up the rest for longer than `patience`, is named at once and left behind.
  // `check` sees each recording as it joins, and throws Error to refuse it.
  Merger(LineFeed list, std::chrono::nanoseconds patience, Check check, const Wakeup& interruption);

  // Empty for a single recording of one node. It may grow at each advance().
  const std::vector<std::string>& node_names() const { return node_names_; }
  const std::vector<NodeOrigin>& node_origins() const { return origins_; }
  // Calls visit(path, properties).
  template <typename Visit>
  void for_each_recording(const Visit& visit) const {
    for (const Source& source : sources_) visit(source.path, source.properties);
  }
  // The earliest START record, as the sinks will see it.
  const pfx_start& start() const { return start_; }
  // When the calls begin. That is long after the start if a flight recorder has dropped some.
  uint64_t first_calls_ns() const { return first_calls_ns_; }

  // Passes on some records, and returns false when none are left.
  bool advance(const SinkOfNode& sink_of);

  uint64_t offset() const;
  // Unknown for a pipe.
  std::optional<uint64_t> size() const;
  // A few words on each recording that was not read to its end.
  const std::vector<std::string>& gaps() const { return gaps_; }
  // Names the recordings that were cut. Throws Error if one was damaged or left behind.
  void report_faults() const;

 private:
  struct Source {
    std::string path;
    std::unique_ptr<FileReader> reader;  // null once it has ended
    Properties properties;
    uint64_t offset = 0;
    std::optional<uint64_t> size;
    size_t first_block_hash = 0;
    bool was_cut = false;
    std::optional<std::string> damage;
    Bytes unread;                 // of the current block
    std::vector<uint32_t> nodes;  // the merged index for each of its own
    uint32_t node = 0;            // whose records come next
    uint64_t shift_ns = 0;
    uint64_t reached_ns = 0;       // shifted; records are not quite in order, but this never falls
    uint64_t forgiven_ns = 0;      // how far it had come at its last block
    std::vector<uint32_t> frames;  // the merged id for each of its own
  };
  struct Node {
    bool is_open = false;  // started, and not yet ended
    int32_t utc_offset_s = 0;
    uint64_t step_ns = 0;  // by how much its wall clock has been set since the start
  };
  using Turn = std::pair<uint64_t, size_t>;  // a time, and an index into sources_

  void open(const std::string& path, UniqueFd file);
  void add_node(Source& source, std::string_view name);
  void align_clock(size_t index);
  void note_origin(Source& source, const pfx_start& start);
  bool is_out_of_time();
  std::optional<std::string> next_listed();
  void admit_listed();
  void note_gap(const std::string& name, std::string_view fault);
  bool refill(Source& source);
  void end(Source& source, const SinkOfNode& sink_of);
  void copy_until(Source& source, uint64_t limit_ns, const SinkOfNode& sink_of);
  void change_node(Source& source, Bytes record);
  void translate_clock(Source& source, std::span<std::byte> record);
  void translate(Source& source, const pfx_header& header, Bytes record);
  bool is_new_frame(Source& source, std::span<std::byte> record);
  void flush(RecordSink& sink);

  const Wakeup& interruption_;
  std::optional<std::chrono::steady_clock::time_point> deadline_;  // once it is interrupted
  bool was_interrupted_ = false;                                   // before the end of a recording
  std::vector<std::string> refusals_;  // for the files that were left out
  std::vector<std::string> gaps_;

  std::deque<Source> sources_;
  std::vector<std::string> node_names_;
  std::vector<NodeOrigin> origins_;
  std::vector<Node> nodes_;
  bool has_repeats_ = false;
  bool has_advanced_ = false;
  pfx_start start_{};
  uint64_t first_calls_ns_ = 0;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns_;
  std::unordered_map<std::string, uint32_t> frame_ids_;  // equal frames share one, on any node
  std::vector<std::byte> run_;

  std::optional<LineFeed> list_;
  std::optional<std::chrono::nanoseconds> patience_;
  Check check_;
  bool list_is_due_ = false;
  size_t left_behind_ = 0;
};

// Stores the records of several nodes in one stream, with a NODE record wherever the node changes.
class NodeMarker {
 public:
  explicit NodeMarker(RecordSink& file) : file_(file) {}
  // For a node that the recording's properties do not name.
  void introduce(uint32_t node, const std::string& name);
  void write(uint32_t node, Bytes records);

 private:
  RecordSink& file_;
  std::optional<uint32_t> node_;
};

}  // namespace pfx::store
