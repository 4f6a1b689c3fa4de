// The kernel knows no owner for an ordinary futex, so these go by the memory around it.
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <optional>

#include "pfx/blocked/causes.hpp"

namespace pfx {
namespace {

constexpr uint32_t locked_with_waiters = 2;
// In the kind of a glibc mutex.
constexpr uint32_t type_bits = 3;
constexpr uint32_t recursive_type = 1;
constexpr uint32_t robust_bit = 16;
constexpr uint32_t shared_bit = 128;
constexpr uint32_t elision_bits = 256 | 512;

struct Futex {
  int operation;
  bool is_private;
  uint32_t expected;
  bool has_timeout;
  std::array<uint32_t, 6> words;  // from its address on
};

// The owner's id, if the words make up a locked pthread_mutex_t and the call is how glibc waits for
// one. A condition variable, a semaphore and the locks of Go and Rust all fail these tests.
std::optional<uint32_t> glibc_mutex_owner(const Futex& futex, Abi abi) {
  const bool is_wide = pointer_size(abi) == 8 || abi == Abi::x32;
  const auto [lock, count, owner, fourth, fifth, spins] = futex.words;
  const uint32_t users = is_wide ? fourth : fifth;
  const uint32_t kind = is_wide ? fifth : fourth;
  const bool is_robust = (kind & robust_bit) != 0;
  const bool waits_as_glibc =
      futex.operation == (futex.has_timeout ? FUTEX_WAIT_BITSET : FUTEX_WAIT) &&
      futex.is_private == ((kind & shared_bit) == 0) && futex.expected == lock;
  const bool is_locked = lock == (is_robust ? FUTEX_WAITERS | owner : locked_with_waiters);
  const bool has_valid_kind = (kind & ~(type_bits | robust_bit | shared_bit | elision_bits)) == 0;
  const bool counts = is_robust || (kind & type_bits) == recursive_type;
  if (!waits_as_glibc || !is_locked || !has_valid_kind || (count != 0) != counts || users == 0 ||
      owner == 0 || owner > FUTEX_TID_MASK) {
    return std::nullopt;
  }
  return owner;
}

Cause held_by(uint32_t id, const Futex& futex, const Sleeper& sleeper) {
  const TaskStatus& waiter = sleeper.status;
  const TaskStatus* const holder = futex.is_private
                                       ? sleeper.tasks.thread_seen_by(waiter, id, waiter.party.pid)
                                       : sleeper.tasks.any_thread_seen_by(waiter, id);
  if (holder != nullptr && !holder->is_dead()) {
    return {PFX_RELATION_MUTEX_HOLDER, {holder->party.tid}, !futex.has_timeout};
  }
  // A mutex in shared memory may be held from a pid namespace that cannot be seen from here.
  return futex.is_private ? Cause{PFX_RELATION_EXITED_HOLDER, {id}} : Cause{};
}

// pthread_join waits on the word that holds the other thread's id. glibc keeps that word just
// before the thread's list of robust mutexes, whose address the kernel knows.
Cause joined_thread(const Futex& futex, const Sleeper& sleeper) {
  constexpr uint64_t farthest_list = 32;
  if (futex.is_private || futex.expected != futex.words[0] || pointer_size(sleeper.abi) != 8) {
    return {};
  }
  const TaskStatus* const thread =
      sleeper.tasks.thread_seen_by(sleeper.status, futex.expected, sleeper.status.party.pid);
  uint64_t list = 0;
  size_t size = 0;
  if (thread == nullptr || syscall(SYS_get_robust_list, thread->party.tid, &list, &size) != 0 ||
      list - sleeper.call.args[0] > farthest_list) {
    return {};
  }
  return {PFX_RELATION_JOINED_THREAD, {thread->party.tid}, !futex.has_timeout};
}

}  // namespace

Cause futex_cause(const Sleeper& sleeper) {
  Futex futex{.operation = sleeper.int_argument(1) & FUTEX_CMD_MASK,
              .is_private = (sleeper.int_argument(1) & FUTEX_PRIVATE_FLAG) != 0,
              .expected = static_cast<uint32_t>(sleeper.call.args[2]),
              .has_timeout = sleeper.call.args[3] != 0};
  const auto read_words = [&](size_t count) {
    return read_resident_memory(sleeper.tid(), sleeper.call.args[0],
                                std::as_writable_bytes(std::span(futex.words).first(count)));
  };
  if (futex.operation == FUTEX_LOCK_PI || futex.operation == FUTEX_LOCK_PI2) {
    const uint32_t owner = read_words(1) ? futex.words[0] & FUTEX_TID_MASK : 0;
    return owner != 0 ? held_by(owner, futex, sleeper) : Cause{};
  }
  const bool may_have_owner = futex.operation == FUTEX_WAIT || futex.operation == FUTEX_WAIT_BITSET;
  if (!may_have_owner || futex.expected == 0 || !read_words(futex.words.size())) return {};
  if (const auto owner = glibc_mutex_owner(futex, sleeper.abi)) {
    return held_by(*owner, futex, sleeper);
  }
  return joined_thread(futex, sleeper);
}

}  // namespace pfx
