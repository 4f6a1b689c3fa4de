#include "pfx/store/writer.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <zstd.h>

#include <cerrno>

#include "pfx/base/private_file.hpp"
#include "pfx/base/write_all.hpp"
#include "pfx/records/nodes.h"

namespace pfx::store {
namespace {

// Small enough to stay in the CPU's cache from packing to compression.
constexpr size_t block_target = 512 << 10;
// How much of a trace kill -9 can lose. An idle one is flushed seldom, or it would grow by headers;
// but a merge that reads it from a pipe can show nothing newer than its last tick.
constexpr uint64_t flush_interval_ns = 200'000'000;
constexpr uint64_t idle_flush_interval_ns = 10'000'000'000;
constexpr int compression_level = 1;
// Covers a record's column entries, its block's header, and blocks for END and the end mark.
constexpr size_t closing_bytes = 384;

}  // namespace

UniqueFd create_recording(const std::string& path) {
  UniqueFd file = path == "-" ? UniqueFd(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0))
                              : OutputPath(path, "--record").open(OldFile::made_private);
  if (isatty(file.get())) throw Error("a recording is binary; give --record a file or a pipe");
  struct stat status {};
  const bool is_redirected = path == "-" && fstat(file.get(), &status) == 0;
  if (is_redirected && S_ISREG(status.st_mode) && fchmod(file.get(), S_IRUSR | S_IWUSR) != 0) {
    throw system_error("cannot set mode 0600 on stdout", errno, "give --record another file");
  }
  return file;
}

FileWriter::FileWriter(UniqueFd file, std::string name, const Properties& properties,
                       uint64_t max_bytes)
    : file_(std::move(file)),
      name_(std::move(name)),
      max_bytes_(max_bytes),
      compressor_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (!compressor_) throw std::bad_alloc();
  is_pipe_ = lseek(file_.get(), 0, SEEK_CUR) < 0;
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_compressionLevel, compression_level);
  ZSTD_CCtx_setParameter(compressor_.get(), ZSTD_c_checksumFlag, 1);

  FileHeader header;
  header.checksum = checksum_of(header);
  write(bytes_of(header));
  const std::string content = encode_properties(properties);
  write_block(BlockKind::properties, std::as_bytes(std::span(content)));
  if (failure_) throw Error(*failure_);
}

void FileWriter::on_records(Bytes records) {
  for_each_record(records, [this](const pfx_header& header, Bytes record) { add(header, record); });
}

bool FileWriter::has_room_for(Bytes record) const {
  return bytes_written_ + ZSTD_compressBound(packer_.size() + record.size()) + closing_bytes <=
         max_bytes_;
}

// Only compressing the waiting records tells how much room they take, so blocks shrink near the
// limit.
bool FileWriter::make_room_for(Bytes record) {
  if (full_) return false;
  if (has_room_for(record)) return true;
  write_records();
  if (has_room_for(record)) return true;
  full_ = true;
  stopped_ = true;
  return false;
}

void FileWriter::add(const pfx_header& header, Bytes record) {
  const bool is_essential = header.type == PFX_RECORD_START || header.type == PFX_RECORD_END ||
                            header.type == PFX_RECORD_NODE;
  if (max_bytes_ != 0 && !is_essential && !make_room_for(record)) return;
  packer_.add(record);
  if (header.type != PFX_RECORD_TICK) {
    only_ticks_ = false;
  } else if (header.time_ns - flushed_ns_ >=
             (only_ticks_ && !is_pipe_ ? idle_flush_interval_ns : flush_interval_ns)) {
    flushed_ns_ = header.time_ns;
    write_records();
  }
  if (packer_.size() >= block_target) write_records();
}

void FileWriter::finish() {
  write_records();
  write_block(BlockKind::end, {});
  if (failure_) throw Error(*failure_);
}

void FileWriter::write_records() {
  if (packer_.empty()) return;
  write_block(BlockKind::records, packer_.seal());
  packer_.clear();
  if (failure_) stopped_ = true;
  only_ticks_ = true;
}

void FileWriter::write_block(BlockKind kind, Bytes content) {
  if (failure_) return;
  const size_t room = std::min<size_t>(ZSTD_compressBound(content.size()), max_block_length);
  if (block_.size() < sizeof(BlockHeader) + room) block_.resize(sizeof(BlockHeader) + room);
  const size_t stored = ZSTD_compress2(compressor_.get(), &block_[sizeof(BlockHeader)], room,
                                       content.data(), content.size());
  if (ZSTD_isError(stored) || content.size() > max_block_length) {
    failure_ = Error(fmt::format("cannot store a block of {} bytes in '{}'; try a smaller -s",
                                 content.size(), printable(name_)));
    return;
  }
  BlockHeader header{kind, blocks_++, static_cast<uint32_t>(stored),
                     static_cast<uint32_t>(content.size())};
  header.checksum = checksum_of(header);
  std::memcpy(block_.data(), &header, sizeof header);
  write(Bytes(block_).first(sizeof header + stored));
}

void FileWriter::write(Bytes bytes) {
  if (const int cause = write_all(file_.get(), as_text(bytes))) {
    failure_ = system_error(fmt::format("cannot write the recording '{}'", printable(name_)), cause,
                            "make room, or record to another file");
  } else {
    bytes_written_ += bytes.size();
  }
}

}  // namespace pfx::store
