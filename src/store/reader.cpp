#include "pfx/store/reader.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <zstd.h>

#include <array>
#include <cerrno>

#include "pfx/records/nodes.h"

namespace pfx::store {
namespace {

template <typename T>
std::span<std::byte> writable_bytes_of(T& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

}  // namespace

UniqueFd open_recording(const std::string& path) {
  UniqueFd file(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                            : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (const int cause = errno; !file) {
    throw system_error(fmt::format("cannot open '{}'", printable(path)), cause,
                       cause == EACCES ? "a recording is private to the user who made it, so "
                                         "chown it or replay it as that user"
                                       : "give --replay a file made by --record");
  }
  if (isatty(file.get())) throw Error("a recording is binary; give --replay a file or a pipe");
  return file;
}

FileReader::FileReader(UniqueFd file, std::string name,
                       std::optional<std::chrono::nanoseconds> patience, const Wakeup* interruption)
    : file_(std::move(file)),
      name_(std::move(name)),
      patience_(patience),
      interruption_(interruption),
      decompressor_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  if (!decompressor_) throw std::bad_alloc();
  if (struct stat status{}; fstat(file_.get(), &status) == 0 && S_ISREG(status.st_mode)) {
    size_ = status.st_size;
  }
  read_file_header();
  const std::optional<BlockKind> kind = read_block();
  if (!kind) {
    throw Error(fmt::format("'{}' was cut before its first whole block; record it again",
                            printable(name_)));
  }
  if (kind != BlockKind::properties) throw damage("no properties", sizeof(FileHeader));
  properties_ = decode_properties(content_);
}

void FileReader::read_file_header() {
  FileHeader header;
  offset_ = read(writable_bytes_of(header));
  if (offset_ == 0 || header.magic != file_magic) {
    throw Error(fmt::format("'{}' is {}not a pfx-trace recording; make one with --record",
                            printable(name_), offset_ == 0 ? "empty, " : ""));
  }
  if (offset_ < sizeof header) return;  // cut, as the next read will find
  // A newer file may have changed all that follows its version, the checksum included.
  if (header.version > file_version) {
    throw Error(fmt::format(
        "'{}' has format version {}, and this release reads up to {}; use a newer pfx-trace",
        printable(name_), header.version, file_version));
  }
  if (header.checksum != checksum_of(header)) {
    throw damage("wrong header checksum", 0);
  }
}

Bytes FileReader::next_records() {
  while (!ended_) {
    const uint64_t block_offset = offset_;
    const std::optional<BlockKind> kind = read_block();
    if (!kind) {
      ended_ = cut_ = true;
    } else if (kind == BlockKind::end) {
      ended_ = true;
      if (std::byte extra{}; read(writable_bytes_of(extra)) != 0) {
        throw damage("data after the end", offset_);
      }
    } else if (kind == BlockKind::records) {
      const Bytes records = unpack_records(content_);
      if (records.empty()) throw damage("malformed records", block_offset);
      const int first =
          properties_.contains(node_key(0)) ? int{PFX_RECORD_NODE} : int{PFX_RECORD_START};
      if (!std::exchange(started_, true) && load<pfx_header>(records).type != first) {
        throw damage("no start record", block_offset);
      }
      return records;
    }
  }
  return {};
}

std::optional<BlockKind> FileReader::read_block() {
  BlockHeader header;
  if (read(writable_bytes_of(header)) < sizeof header) return std::nullopt;
  if (header.checksum != checksum_of(header)) throw damage("wrong block checksum", offset_);
  if (header.index != blocks_++) throw damage("a block is missing or out of order", offset_);
  if (std::max(header.stored_length, header.content_length) > max_block_length) {
    throw damage("impossible block length", offset_);
  }
  stored_.resize(header.stored_length);
  if (read(stored_) < stored_.size()) return std::nullopt;

  content_.resize(header.content_length);
  const size_t length = ZSTD_decompressDCtx(decompressor_.get(), content_.data(), content_.size(),
                                            stored_.data(), stored_.size());
  if (ZSTD_isError(length)) throw damage(ZSTD_getErrorName(length), offset_);
  if (length != content_.size()) throw damage("wrong block length", offset_);
  offset_ += sizeof header + stored_.size();
  return header.kind;
}

void FileReader::wait_for_bytes() {
  using namespace std::chrono;
  if (size_) return;
  const steady_clock::time_point began = steady_clock::now();
  const milliseconds left =
      patience_ ? std::max(ceil<milliseconds>(*patience_ - waited_), 0ms) : -1ms;
  std::array watched{pollfd{file_.get(), POLLIN, 0},
                     interruption_ ? interruption_->watch() : pollfd{-1, 0, 0}};
  if (poll(watched.data(), watched.size(), static_cast<int>(left.count())) == 0) {
    throw FellBehind(fmt::format("'{}' has fallen silent; raise --patience", printable(name_)));
  }
  if (watched[0].revents == 0 && watched[1].revents != 0)
    throw Interrupted(
        fmt::format("'{}' had not begun when the replay was interrupted", printable(name_)));
  // Time for which this process was stopped is not the writer's fault.
  if (patience_) waited_ += std::min<nanoseconds>(steady_clock::now() - began, left);
}

size_t FileReader::read(std::span<std::byte> buffer) {
  size_t filled = 0;
  while (filled < buffer.size()) {
    wait_for_bytes();
    const ssize_t count = ::read(file_.get(), &buffer[filled], buffer.size() - filled);
    if (count == 0) break;
    if (count > 0) {
      filled += count;
    } else if (const int cause = errno; cause != EINTR && cause != EAGAIN) {
      throw system_error(fmt::format("cannot read '{}'", printable(name_)), cause,
                         "give --replay a file made by --record");
    }
  }
  return filled;
}

Error FileReader::damage(std::string_view what, uint64_t offset) const {
  return Error{fmt::format(
      "'{}' is damaged at byte {} ({}); nothing after that can be replayed, so copy or record it "
      "again",
      printable(name_), offset, what)};
}

}  // namespace pfx::store
