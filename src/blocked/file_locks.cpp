// The holders of file locks, from each descriptor's fdinfo. /proc/locks would name only the process
// that took a lock, which may be long gone, and reading it holds up all locking on the machine.
#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <array>
#include <optional>

#include "pfx/base/files.hpp"
#include "pfx/base/words.hpp"
#include "pfx/blocked/causes.hpp"

namespace pfx {
namespace {

constexpr int wide_lock_and_wait = 14;  // F_SETLKW64, on 32-bit ABIs

struct FileLock {
  bool conflicts_with(const FileLock& other) const {
    return (kind == "FLOCK") == (other.kind == "FLOCK") && (is_exclusive || other.is_exclusive) &&
           first <= other.last && other.first <= last;
  }
  bool operator==(const FileLock&) const = default;

  std::string kind;  // FLOCK, POSIX or OFDLCK
  bool is_exclusive = false;
  int64_t first = 0;
  int64_t last = INT64_MAX;
};

// From lines like "lock: 1: POSIX  ADVISORY  WRITE 4242 08:01:123 0 EOF".
std::vector<FileLock> locks_held_through(const OpenFile& file) {
  std::vector<FileLock> locks;
  const std::string info = file.read_info();
  for (const std::string_view line : split(info, "\n")) {
    const std::vector<std::string_view> words = split(line, white_space);
    if (words.size() != 9 || words[0] != "lock:" || words[3] != "ADVISORY") continue;
    locks.push_back({std::string(words[2]), words[4] == "WRITE",
                     to_number<int64_t>(words[7]).value_or(0),
                     to_number<int64_t>(words[8]).value_or(INT64_MAX)});
  }
  return locks;
}

Cause holders_against(const FileLock& wanted, const OpenFile& file, const Sleeper& sleeper) {
  // A lock does not conflict with those of its own owner: the process, or the open file.
  const std::vector<FileLock> own =
      wanted.kind == "OFDLCK" ? locks_held_through(file) : std::vector<FileLock>();
  const auto is_own = [&](uint32_t pid, const FileLock& held) {
    return held.kind == wanted.kind && (held.kind == "POSIX" ? pid == sleeper.status.party.pid
                                                             : std::ranges::count(own, held) != 0);
  };
  Cause cause{PFX_RELATION_FILE_LOCK_HOLDER};
  for (const OpenFiles::Use* use : sleeper.files.locking_uses_of(file)) {
    const auto blocks = [&](const FileLock& held) {
      return held.conflicts_with(wanted) && !is_own(use->pid, held);
    };
    const bool is_listed = !cause.ids.empty() && cause.ids.back() == use->pid;
    if (!is_listed && std::ranges::any_of(locks_held_through(use->file), blocks)) {
      cause.ids.push_back(use->pid);
    }
  }
  cause.is_sole_cause = sleeper.files.is_complete();
  return cause;
}

// The struct flock of the call. Empty if its range counts from the end of the file.
std::optional<FileLock> requested_range(const Sleeper& sleeper, const OpenFile& file) {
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
  const int64_t position =
      whence == SEEK_CUR ? to_number<int64_t>(labelled_value(file.read_info(), "pos")).value_or(0)
                         : 0;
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
  return holders_against({"FLOCK", (sleeper.int_argument(1) & LOCK_EX) != 0},
                         OpenFile(sleeper.tid(), sleeper.int_argument(0)), sleeper);
}

Cause fcntl_cause(const Sleeper& sleeper) {
  const int command = sleeper.int_argument(1);
  if (command != F_SETLKW && command != F_OFD_SETLKW && command != wide_lock_and_wait) return {};
  const OpenFile file(sleeper.tid(), sleeper.int_argument(0));
  std::optional<FileLock> wanted = requested_range(sleeper, file);
  if (!wanted) return {};
  wanted->kind = command == F_OFD_SETLKW ? "OFDLCK" : "POSIX";
  return holders_against(*wanted, file, sleeper);
}

}  // namespace pfx
