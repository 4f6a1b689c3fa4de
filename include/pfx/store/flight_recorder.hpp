#pragma once

#include <atomic>
#include <deque>
#include <functional>

#include "pfx/base/private_file.hpp"
#include "pfx/store/lasting_spans.hpp"
#include "pfx/store/prologue.hpp"
#include "pfx/store/writer.hpp"

namespace pfx::store {

// Keeps the newest records in memory, and writes them as a recording on request and at the end.
// Each recording replaces the last in one step, so `path` always holds a whole one.
class FlightRecorder : public Recorder {
 public:
  // Writes an empty recording, to prove that it can.
  FlightRecorder(const std::string& path, Properties properties, size_t limit_bytes);

  void on_records(Bytes records) override;
  void request_snapshot() override { ticks_until_snapshot_ = 2; }
  void finish() override { write_file(file_); }

  using Omits = std::function<bool(const pfx_header&, Bytes record)>;
  // Writes the window to PATH.NUMBER, less the records that `omits` picks, and returns that path.
  // Throws Error.
  std::string write_numbered(unsigned number, const Omits& omits) const;

 private:
  using Chunk = std::vector<std::byte>;

  void add(const pfx_header& header, Bytes record);
  void start_chunk(size_t record_size);
  void count_tick();
  void write_file(const OutputPath& path, const Omits& omits = {}) const;

  OutputPath file_;
  OutputPath numbered_;  // the path as it was given, even if that is a link
  Properties properties_;
  size_t limit_bytes_;
  size_t chunk_bytes_;
  Prologue prologue_;
  LastingSpans lasting_;
  uint64_t dropped_until_ns_ = 0;  // where the window begins
  std::deque<Chunk> window_;
  size_t window_bytes_ = 0;
  bool ends_with_tick_ = false;
  // Calls made just before a request are still on their way until a whole tick has passed.
  std::atomic<int> ticks_until_snapshot_ = 0;
};

}  // namespace pfx::store
