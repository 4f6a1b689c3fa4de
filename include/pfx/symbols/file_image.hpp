#pragma once

#include <memory>
#include <vector>

#include "pfx/base/bytes.hpp"
#include "pfx/process/foreign_file.hpp"

namespace pfx {

// A private copy of a file, which is filled in as its parts are asked for and holds zeros
// elsewhere. libelf and libdw work on this, so they never wait for storage and need no open file.
class FileImage {
 public:
  // Both are null if there is no room for it among the tracer's addresses.
  static std::unique_ptr<FileImage> of(std::unique_ptr<ForeignFile> file);
  static std::unique_ptr<FileImage> of(Bytes contents);
  FileImage(const FileImage&) = delete;
  FileImage& operator=(const FileImage&) = delete;
  ~FileImage();

  std::span<std::byte> memory() const { return memory_; }
  ForeignFile* file() const { return file_.get(); }  // null if it was made from bytes

  // Fills in the range, as far as it lies in the file. Empty if that fails.
  Bytes fetch(uint64_t offset, uint64_t size);
  // A part could not be read, so what was worked out from the image may lack something.
  bool is_incomplete() const { return is_incomplete_; }
  size_t fetched_bytes() const { return fetched_bytes_; }

 private:
  explicit FileImage(std::span<std::byte> memory) : memory_(memory) {}
  static std::unique_ptr<FileImage> blank(size_t size);

  std::span<std::byte> memory_;
  std::unique_ptr<ForeignFile> file_;
  std::vector<bool> has_block_;
  size_t fetched_bytes_ = 0;
  bool is_incomplete_ = false;
};

}  // namespace pfx
