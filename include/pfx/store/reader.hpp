#pragma once

#include <memory>
#include <optional>
#include <string>

#include "pfx/base/error.hpp"
#include "pfx/base/unique_fd.hpp"
#include "pfx/store/format.hpp"

struct ZSTD_DCtx_s;

namespace pfx::store {

// Opens `path` for a FileReader; "-" is stdin.
UniqueFd open_recording(const std::string& path);

// Reads a recording front to back, a block at a time. Any bytes are safe to give it: a foreign,
// newer or damaged file throws Error, and one that merely stops early is `cut`.
class FileReader {
 public:
  // `name` is for messages.
  FileReader(UniqueFd file, std::string name);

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
  size_t read(std::span<std::byte> buffer);
  Error damage(std::string_view what, uint64_t offset) const;

  UniqueFd file_;
  std::string name_;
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
