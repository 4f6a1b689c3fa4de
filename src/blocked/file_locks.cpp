// The holders of the file locks that conflict with the one that a call wants.
#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <array>
#include <optional>

#include "pfx/base/files.hpp"
#include "pfx/blocked/causes.hpp"

namespace pfx {
namespace {

constexpr int wide_lock_and_wait = 14;  // F_SETLKW64, on 32-bit ABIs

bool conflict(const FileLock& one, const FileLock& other) {
  return (one.kind == "FLOCK") == (other.kind == "FLOCK") &&
         (one.is_exclusive || other.is_exclusive) && one.first <= other.last &&
         other.first <= one.last;
}

Cause holders_against(const FileLock& wanted, const Sleeper& sleeper) {
  const OpenFiles::Descriptor* const own =
      sleeper.files.find(sleeper.thread, sleeper.int_argument(0));
  // Another thread may have given the number to a new file, to which the call has no reference.
  if (own == nullptr ||
      (sleeper.thread.shares_table && sleeper.files.other_references(own->file) <= 0)) {
    return {};
  }
  Cause cause{PFX_RELATION_FILE_LOCK_HOLDER};
  for (const auto& [id, owner] : sleeper.files.lock_owners_of(*own)) {
    const auto blocks = [&](const FileLock& held) { return conflict(held, wanted); };
    const bool is_own = id == (wanted.kind == "POSIX" ? own->table : own->file);
    if (is_own || std::ranges::none_of(owner.locks, blocks)) continue;
    cause.ids.insert(owner.pids.begin(), owner.pids.end());
    cause.obstacles.push_back({.pids = owner.pids, .files = owner.files});
  }
  return cause;
}

// The struct flock of the call. Empty if its range counts from the end of the file.
std::optional<FileLock> requested_range(const Sleeper& sleeper) {
  const bool is_narrow = pointer_size(sleeper.abi) == 4 && sleeper.abi != Abi::x32 &&
                         sleeper.int_argument(1) == F_SETLKW;
  const size_t width = is_narrow ? 4 : 8;
  const size_t start_at = is_narrow || sleeper.abi == Abi::i386 ? 4 : 8;
  std::array<std::byte, 24> bytes{};
  if (!read_resident_memory(sleeper.tid(), sleeper.call.args[2],
                            std::span(bytes).first(start_at + 2 * width))) {
    return std::nullopt;
  }
  const auto offset_at = [&](size_t at) {
    const Bytes field = Bytes(bytes).subspan(at);
    return is_narrow ? load<int32_t>(field) : load<int64_t>(field);
  };
  const auto [type, whence] = load<std::array<int16_t, 2>>(bytes);
  if (whence != SEEK_SET && whence != SEEK_CUR) return std::nullopt;
  const std::string info =
      whence == SEEK_CUR ? read_descriptor_info(sleeper.tid(), sleeper.int_argument(0)) : "";
  const int64_t position = to_number<int64_t>(labelled_value(info, "pos")).value_or(0);
  const int64_t length = offset_at(start_at + width);
  int64_t start = 0;
  int64_t other_end = 0;  // the last byte, or for a negative length the first
  if (__builtin_add_overflow(position, offset_at(start_at), &start) || start < 0 ||
      __builtin_add_overflow(start, length > 0 ? length - 1 : length, &other_end)) {
    return std::nullopt;
  }
  FileLock lock{.is_exclusive = type == F_WRLCK, .first = length < 0 ? other_end : start};
  if (length != 0) lock.last = length < 0 ? start - 1 : other_end;
  return lock;
}

}  // namespace

Cause flock_cause(const Sleeper& sleeper) {
  return holders_against({"FLOCK", (sleeper.int_argument(1) & LOCK_EX) != 0}, sleeper);
}

Cause fcntl_cause(const Sleeper& sleeper) {
  const int command = sleeper.int_argument(1);
  if (command != F_SETLKW && command != F_OFD_SETLKW && command != wide_lock_and_wait) return {};
  std::optional<FileLock> wanted = requested_range(sleeper);
  if (!wanted) return {};
  wanted->kind = command == F_OFD_SETLKW ? "OFDLCK" : "POSIX";
  return holders_against(*wanted, sleeper);
}

}  // namespace pfx
