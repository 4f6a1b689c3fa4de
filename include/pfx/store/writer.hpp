#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>

#include "pfx/base/error.hpp"
#include "pfx/base/unique_fd.hpp"
#include "pfx/records/stream.hpp"
#include "pfx/store/format.hpp"

struct ZSTD_CCtx_s;

namespace pfx::store {

// Stores the record stream. Used by one thread at a time, except where noted.
class Recorder : public RecordSink {
 public:
  // Nothing more can be stored, so the trace should end. finish() throws the cause, unless that was
  // the limit on the file's size. Safe from any thread.
  virtual bool stopped() const { return false; }
  // Asks a flight recorder to write its file. Safe from any thread and from a signal handler.
  virtual void request_snapshot() {}
  // Completes the file, after the last record.
  virtual void finish() = 0;
};

// Opens `path` empty and private to the user; "-" is stdout.
UniqueFd create_recording(const std::string& path);

// Writes whole blocks, each with one write, so that a file which is cut is readable up to the cut.
class FileWriter : public Recorder {
 public:
  // `name` is for messages. Unless `max_bytes` is 0, the first record that might not fit within it
  // is dropped with all that follow. START and END are always stored.
  FileWriter(UniqueFd file, std::string name, const Properties& properties, uint64_t max_bytes = 0);

  void on_records(Bytes records) override;
  bool stopped() const override { return stopped_; }
  void finish() override;
  uint64_t bytes_written() const { return bytes_written_; }

 private:
  void add(const pfx_header& header, Bytes record);
  bool has_room_for(Bytes record) const;
  bool make_room_for(Bytes record);
  void write_records();
  void write_block(BlockKind kind, Bytes content);
  void write(Bytes bytes);

  UniqueFd file_;
  std::string name_;
  uint64_t max_bytes_;
  std::unique_ptr<ZSTD_CCtx_s, size_t (*)(ZSTD_CCtx_s*)> compressor_;
  RecordPacker packer_;
  std::vector<std::byte> block_;
  uint32_t blocks_ = 0;
  uint64_t bytes_written_ = 0;
  uint64_t flushed_ns_ = 0;
  bool only_ticks_ = true;
  bool is_pipe_ = false;
  bool full_ = false;
  std::optional<Error> failure_;
  std::atomic<bool> stopped_ = false;
};

}  // namespace pfx::store
