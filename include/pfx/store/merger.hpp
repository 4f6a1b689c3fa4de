#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <queue>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "pfx/records/stream.hpp"
#include "pfx/store/reader.hpp"

namespace pfx::store {

inline constexpr size_t max_nodes = 500;

// Reads one or more recordings as one stream, in the order of wall-clock time. It holds one block
// of each.
//
// Each recording is a node, and one that was merged before brings its own. Thread ids are left as
// they are, so each node's records go to a sink of its own. Times, cgroup ids and frame ids are
// rewritten to hold across the nodes. A single recording of one node passes unchanged.
class Merger {
 public:
  // Throws Error.
  explicit Merger(const std::vector<std::string>& paths);

  // Empty for a single recording of one node.
  const std::vector<std::string>& node_names() const { return node_names_; }
  const Properties& properties_of(size_t recording) const;
  // The earliest START record, as the sinks will see it.
  const pfx_start& start() const { return start_; }
  // When the calls begin. That is long after the start if a flight recorder has dropped some.
  uint64_t first_calls_ns() const { return first_calls_ns_; }

  // Passes on some records, and returns false when none are left. `sinks` has one for each node.
  bool advance(std::span<RecordSink* const> sinks);

  uint64_t offset() const;
  // Unknown for a pipe.
  std::optional<uint64_t> size() const;
  // Names the recordings that were cut. Throws Error if one was damaged.
  void report_faults() const;

 private:
  struct Source {
    explicit Source(const std::string& file) : path(file), reader(open_recording(file), file) {}

    std::string path;
    FileReader reader;
    std::optional<std::string> damage;
    Bytes unread;  // of the current block
    uint32_t first_node = 0;
    uint32_t nodes = 1;
    uint32_t node = 0;  // whose records come next
    uint64_t shift_ns = 0;
    uint64_t reached_ns = 0;       // shifted; records are not quite in order, but this never falls
    std::vector<uint32_t> frames;  // the merged id for each of its own
  };
  using Turn = std::pair<uint64_t, size_t>;  // a time, and an index into sources_

  void name_nodes(Source& source);
  void align_clocks();
  static bool refill(Source& source);
  void copy_until(Source& source, uint64_t limit_ns, std::span<RecordSink* const> sinks);
  void translate(Source& source, const pfx_header& header, Bytes record);
  bool is_new_frame(Source& source, std::span<std::byte> record);
  void flush(RecordSink& sink);

  std::deque<Source> sources_;
  std::vector<std::string> node_names_;
  pfx_start start_{};
  uint64_t first_calls_ns_ = 0;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns_;
  std::unordered_map<std::string, uint32_t> frame_ids_;  // equal frames share one, on any node
  std::vector<bool> is_open_;                            // by node: started, and not yet ended
  std::vector<std::byte> run_;
};

// Stores the records of several nodes in one stream, with a NODE record wherever the node changes.
class NodeMarker {
 public:
  explicit NodeMarker(RecordSink& file) : file_(file) {}
  void write(uint32_t node, Bytes records);

 private:
  RecordSink& file_;
  std::optional<uint32_t> node_;
};

}  // namespace pfx::store
