// The process that opens and reads a target's files on the tracer's behalf.
//
// A thread that waits for a hung FUSE server cannot be killed, and its process cannot end. Even
// close() may wait. So the tracer never holds such a file, and this process is the one left behind.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pfx {

struct FileStatus {
  uint64_t inode = 0;
  uint64_t size = 0;
  int64_t modified_s = 0;
  uint32_t modified_ns = 0;
  uint32_t device = 0;  // the kernel's encoding: major << 20 | minor
  uint32_t owner = 0;
  bool is_public = false;  // everyone may read it
  // overlayfs and btrfs give stat a device of their own making, and the first may add high bits to
  // the inode's number.
  bool has_made_up_ids = false;
};

enum class FileOperation : uint32_t {
  inspect,      // the status alone, so it needs no right to read
  open,         // and read
  open_cached,  // the same, but fails if the path is not in the kernel's cache
  read,
  read_resident,  // of /proc/PID/mem, from a multiple of `resident_unit`
  read_ranges,    // the same for many small ranges
  close,          // these two get no reply
  keep_open,      // its handle is the id of the thread that asks
};

// Where it names a file, it is followed by a root, a NUL and a path. For read_ranges it is
// followed by those, and the reply has for each a byte that is 1 if it was read, then its bytes.
struct FileRequest {
  FileOperation operation = FileOperation::read;
  uint32_t size = 0;  // of the read; for read_ranges, their number
  uint64_t offset = 0;
  uint64_t handle = 0;
  uint64_t serial = 0;
  uint64_t page_map = 0;  // for memory: the handle of that process's /proc/PID/pagemap
};

struct MemoryRange {
  uint64_t address = 0;
  uint64_t size = 0;
};

constexpr uint64_t resident_unit = 4096;

// Whether the bits of FileReply::resident cover `size` bytes from `skip`.
constexpr bool are_resident(uint64_t resident, uint64_t skip, uint64_t size) {
  for (uint64_t unit = skip / resident_unit; unit * resident_unit < skip + size; ++unit) {
    if (!(resident >> unit & 1)) return false;
  }
  return true;
}

// Followed by the bytes that were read.
struct FileReply {
  uint64_t serial = 0;
  uint64_t handle = 0;    // of a file that has just been opened
  int error = 0;          // ETIMEDOUT if an earlier request is stuck on the same device
  uint64_t resident = 0;  // for read_resident: bit N is set if unit N was read
  FileStatus status;
};

constexpr size_t max_file_read_bytes = 64 << 10;
constexpr size_t max_file_place_bytes = 16 << 10;
constexpr size_t max_range_bytes = 16 << 10;

// Turns a newly forked process into the server, until the other end of the socket is closed.
// Without a keep_open, files are closed unasked after a second, or after ten while the tracer is at
// work.
[[noreturn]] void serve_files(int socket);

}  // namespace pfx
