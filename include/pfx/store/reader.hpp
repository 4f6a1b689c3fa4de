#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pfx/base/error.hpp"
#include "pfx/base/unique_fd.hpp"
#include "pfx/base/wakeup.hpp"
#include "pfx/store/format.hpp"

struct ZSTD_DCtx_s;

namespace pfx::store {

// Opens `path` for a FileReader; "-" is stdin. It does not wait for a named pipe's writer.
UniqueFd open_recording(const std::string& path);

// A reader has used up its patience.
class FellBehind : public Error {
 public:
  using Error::Error;
};

// A reader was told not to wait any longer.
class Interrupted : public Error {
 public:
  using Error::Error;
};

// Reads a recording front to back, a block at a time. Any bytes are safe to give it: a foreign,
// newer or damaged file throws Error, and one that merely stops early is `cut`.
class FileReader {
 public:
  // `name` is for messages. Waiting for a pipe uses up `patience`, if that is given, and ends
  // when `interruption` is raised.
  FileReader(UniqueFd file, std::string name, std::optional<std::chrono::nanoseconds> patience = {},
             const Wakeup* interruption = nullptr);

  // Gives back patience, up to what it began with.
  void forgive(std::chrono::nanoseconds wait) { waited_ -= std::min(wait, waited_); }

  const Properties& properties() const { return properties_; }
  // The next block's records, valid until the next call. Empty at the end.
  Bytes next_records();
  // Once the end is reached: the writer never completed the file.
  bool cut() const { return cut_; }

  // Just after the last whole block.
  uint64_t offset() const { return offset_; }
  // Unknown for a pipe.
  std::optional<uint64_t> size() const { return size_; }

 private:
  void read_file_header();
  // Leaves the content in content_. Empty if the file stops before the block does.
  std::optional<BlockKind> read_block();
  void wait_for_bytes();
  size_t read(std::span<std::byte> buffer);
  Error damage(std::string_view what, uint64_t offset) const;

  UniqueFd file_;
  std::string name_;
  std::optional<std::chrono::nanoseconds> patience_;
  const Wakeup* interruption_;
  std::chrono::nanoseconds waited_{};
  std::unique_ptr<ZSTD_DCtx_s, size_t (*)(ZSTD_DCtx_s*)> decompressor_;
  Properties properties_;
  std::vector<std::byte> stored_;
  std::vector<std::byte> content_;
  std::optional<uint64_t> size_;
  uint64_t offset_ = 0;
  uint32_t blocks_ = 0;
  bool started_ = false;
  bool ended_ = false;
  bool cut_ = false;
};

}  // namespace pfx::store
