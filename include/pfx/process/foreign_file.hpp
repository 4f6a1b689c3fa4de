#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pfx/process/file_access.hpp"

namespace pfx {

// A regular file that a traced program uses or names, which the file server holds open. Once it has
// been let go, a read opens it again if the same file is still at one of its places.
class ForeignFile {
 public:
  // Null on a failure, whose errno is in `access`. The first `head_bytes` are read at once.
  static std::unique_ptr<ForeignFile> open(FileAccess& access, const FilePlace& place,
                                           uint32_t head_bytes = 0);
  ForeignFile(const ForeignFile&) = delete;
  ForeignFile& operator=(const ForeignFile&) = delete;
  ~ForeignFile() { let_go(); }

  const FileStatus& status() const { return status_; }
  const FilePlace& place() const { return places_.front(); }  // where it was first found
  Bytes head() const { return head_; }

  // Fewer bytes than `size` at the end of the file. Nothing if it is out of reach.
  std::optional<std::vector<std::byte>> read(uint64_t offset, size_t size);

  // It is still the same file when its size and time have changed.
  void expect_changes() { changes_ = true; }
  uint64_t handle() const { return handle_; }
  bool is_held() const { return handle_ != 0; }
  // Opens it again if it was let go. It may also be at these places now.
  void hold(const std::vector<FilePlace>& places);
  void let_go();

 private:
  ForeignFile(FileAccess& access, const FilePlace& place) : access_(access), places_{place} {}

  bool reopen();

  FileAccess& access_;
  std::vector<FilePlace> places_;
  uint64_t handle_ = 0;
  FileStatus status_;
  std::vector<std::byte> head_;
  bool changes_ = false;
};

// The text of a file in /proc that needs a process's memory or its lock, which may be held by a
// thread that waits for storage. At most 64 MiB.
std::optional<std::string> read_process_file(FileAccess& access, const std::string& path);

}  // namespace pfx
