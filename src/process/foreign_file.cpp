#include "pfx/process/foreign_file.hpp"

#include <algorithm>
#include <cerrno>
#include <tuple>
#include <utility>

namespace pfx {

std::unique_ptr<ForeignFile> ForeignFile::open(FileAccess& access, const FilePlace& place,
                                               uint32_t head_bytes) {
  const auto [reply, head] = access.ask({FileOperation::open, head_bytes}, place);
  if (reply.error != 0) return nullptr;
  std::unique_ptr<ForeignFile> file(new ForeignFile(access, place));
  file->handle_ = reply.handle;
  file->status_ = reply.status;
  file->head_.assign(head.begin(), head.end());
  return file;
}

std::optional<std::vector<std::byte>> ForeignFile::read(uint64_t offset, size_t size) {
  std::vector<std::byte> bytes;
  for (bool was_reopened = false; bytes.size() < size;) {
    const auto wanted = static_cast<uint32_t>(std::min(size - bytes.size(), max_file_read_bytes));
    const auto [reply, block] =
        access_.ask({FileOperation::read, wanted, offset + bytes.size(), handle_});
    if (reply.error == EBADF && !std::exchange(was_reopened, true) && reopen()) continue;
    if (reply.error != 0) return std::nullopt;
    bytes.insert(bytes.end(), block.begin(), block.end());
    if (block.size() < wanted) break;
  }
  return bytes;
}

bool ForeignFile::reopen() {
  const auto identity = [this](const FileStatus& of) {
    return changes_ ? std::tuple(of.inode, of.device, uint64_t{}, int64_t{}, uint32_t{})
                    : std::tuple(of.inode, of.device, of.size, of.modified_s, of.modified_ns);
  };
  handle_ = 0;
  for (size_t tried = 0; tried < places_.size() && handle_ == 0; ++tried) {
    // The place where it was first found is the oldest clue, so it comes last.
    const auto found = open(access_, places_[(tried + 1) % places_.size()]);
    if (found && identity(found->status_) == identity(status_)) std::swap(handle_, found->handle_);
  }
  return handle_ != 0;
}

void ForeignFile::hold(const std::vector<FilePlace>& places) {
  places_.resize(1);
  places_.insert(places_.end(), places.begin(), places.end());
  if (handle_ == 0) reopen();
}

void ForeignFile::let_go() {
  if (handle_ == 0) return;
  access_.tell({.operation = FileOperation::close, .handle = std::exchange(handle_, 0)});
}

std::optional<std::string> read_process_file(FileAccess& access, const std::string& path) {
  constexpr size_t max_bytes = 64 << 20;
  const auto file = ForeignFile::open(access, {.path = path}, max_file_read_bytes);
  if (!file) return std::nullopt;
  std::string text(as_text(file->head()));
  if (text.size() < max_file_read_bytes) return text;
  const auto rest = file->read(text.size(), max_bytes - text.size());
  return rest ? std::optional(text.append(as_text(*rest))) : std::nullopt;
}

}  // namespace pfx
