// The kernel knows no owner for an ordinary futex, so these go by the memory around it, and by the
// code that waits.
#include <linux/futex.h>

#include <algorithm>
#include <array>
#include <optional>

#include "pfx/base/words.hpp"
#include "pfx/blocked/causes.hpp"

namespace pfx {
namespace {

constexpr uint32_t locked_with_waiters = 2;
constexpr uint32_t id_limit = 1 << 22;  // the kernel's PID_MAX_LIMIT
// In the kind of a glibc mutex.
constexpr uint32_t type_bits = 3;
constexpr uint32_t recursive_type = 1;
constexpr uint32_t robust_bit = 16;
constexpr uint32_t inheriting_bit = 32;
constexpr uint32_t shared_bit = 128;
constexpr uint32_t elision_bits = 256 | 512;

struct Futex {
  uint64_t address;
  int operation;
  bool is_private;
  uint32_t expected;
  bool has_timeout;
};

template <typename T>
bool read_value(const Sleeper& sleeper, uint64_t address, T& value) {
  return read_resident_memory(sleeper.tid(), address, std::as_writable_bytes(std::span(&value, 1)));
}

bool takes_inheriting_lock(uint64_t operation) {
  return operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2;
}

bool has_wide_mutexes(Abi abi) { return pointer_size(abi) == 8 || abi == Abi::x32; }
uint64_t offset_of_kind(Abi abi) { return has_wide_mutexes(abi) ? 16 : 12; }

// A pthread_mutex_t that is locked, and that a thread has had to wait for.
struct Mutex {
  uint32_t lock;
  uint32_t kind;
  uint32_t owner;
};

// Empty if any field is not as glibc leaves it.
std::optional<Mutex> contended_mutex_at(uint64_t address, const Sleeper& sleeper) {
  // The owner, and each thread that waits on a condition with it. In the lock of a FILE, the
  // upper half of a pointer lies there.
  constexpr uint32_t most_users = 1 << 14;
  constexpr uint32_t owner_after_recovery = INT32_MAX;  // from EOWNERDEAD until it is consistent
  std::array<uint32_t, 6> words{};
  if (!read_value(sleeper, address, words)) return std::nullopt;
  const auto [lock, count, owner, fourth, fifth, spins] = words;
  const uint32_t users = has_wide_mutexes(sleeper.abi) ? fourth : fifth;
  const uint32_t kind = has_wide_mutexes(sleeper.abi) ? fifth : fourth;
  if ((kind & ~(type_bits | robust_bit | inheriting_bit | shared_bit | elision_bits)) != 0 ||
      users > most_users) {
    return std::nullopt;
  }
  if ((kind & (robust_bit | inheriting_bit)) != 0) {
    const uint32_t id = lock & FUTEX_TID_MASK;
    // The kernel refuses an owner that locks again before it marks the mutex.
    const bool is_wanted = (lock & FUTEX_WAITERS) != 0 || id == sleeper.thread.inner_tid;
    const bool fits = is_wanted && id != 0 && id < id_limit && count != 0 &&
                      (owner == id || owner == owner_after_recovery);
    return fits ? std::optional(Mutex{lock, kind, id}) : std::nullopt;
  }
  std::array<uint32_t, 2> robust_link{};
  const bool is_unlinked =
      !has_wide_mutexes(sleeper.abi) || (read_value(sleeper, address + sizeof words, robust_link) &&
                                         robust_link == std::array<uint32_t, 2>{});
  const bool fits = lock == locked_with_waiters && owner != 0 && owner < id_limit && users != 0 &&
                    (count != 0) == ((kind & type_bits) == recursive_type) && is_unlinked;
  return fits ? std::optional(Mutex{lock, kind, owner}) : std::nullopt;
}

// Locks of other makes go through syscall(), which ends by moving the sixth argument into place.
bool is_in_syscall_function(const Sleeper& sleeper) {
  uint64_t code = 0;  // the 8 bytes that end with the call's instruction
  if (!read_value(sleeper, sleeper.call.instruction_pointer - sizeof code, code)) return false;
  return (sleeper.abi == Abi::x86_64 && code >> 8 == 0x050f'08244c8b4c) ||  // mov 8(%rsp), %r9
         (sleeper.abi == Abi::aarch64 && code == 0xd4000001'aa0703e6);      // mov x6, x7
}

// Whether glibc made the call for itself. It gives each of its threads a list of robust mutexes.
bool waits_in_glibc(const Sleeper& sleeper) {
  if (!sleeper.thread.has_robust_list || is_in_syscall_function(sleeper)) return false;
  const auto is_glibc = [](const MappedRange& region) {
    const std::string_view name = file_name(region.path);
    return name.starts_with("libc.so") || name.starts_with("libc-2.") ||
           name.starts_with("libpthread");
  };
  const MappedRange* const code =
      sleeper.tasks.mapping_at(sleeper.thread, sleeper.call.instruction_pointer);
  return code != nullptr &&
         (is_glibc(*code) || code->path == "[vdso]" ||
          std::ranges::none_of(sleeper.tasks.mappings_of(sleeper.thread), is_glibc));  // static
}

// A lock in shared memory holds an id of its holder's own pid namespace, and does not say which
// that is. So the holder is known only if just one thread with that id can reach the lock.
const pfx_census_thread* sharer_with_id(uint32_t id, uint64_t address, const MappedRange& memory,
                                        const Sleeper& sleeper) {
  const uint64_t offset = memory.offset + (address - memory.start);
  const auto holds_lock = [&](const MappedRange& other) {
    return other.is_shared && other.device == memory.device && other.inode == memory.inode &&
           offset - other.offset < other.end - other.start;
  };
  const pfx_census_thread* sharer = nullptr;
  for (const pfx_census_thread* thread : sleeper.tasks.threads_with_inner_id(id)) {
    const std::vector<MappedRange>& mappings = sleeper.tasks.mappings_of(*thread);
    if (mappings.empty() && !sleeper.tasks.has_ended(thread->tid)) return nullptr;  // out of reach
    if (std::ranges::none_of(mappings, holds_lock)) continue;
    if (sharer != nullptr) return nullptr;
    sharer = thread;
  }
  // A restarted container has the same ids as the one that died with the lock.
  const bool may_be_stale = sharer == &sleeper.thread && sharer->is_in_inner_namespace;
  return may_be_stale || sleeper.tasks.may_be_hidden(id) ? nullptr : sharer;
}

Cause waiting_for(const pfx_census_thread& thread, pfx_relation relation, const Futex& futex) {
  Cause cause{relation, {thread.tid}};
  if (!futex.has_timeout) cause.obstacles.push_back({.tids = {thread.tid}});
  return cause;
}

Cause held_by(uint32_t id, const Futex& futex, const Sleeper& sleeper) {
  const uint64_t address = without_tag(futex.address);
  const MappedRange* const memory = sleeper.tasks.mapping_at(sleeper.thread, address);
  if (memory == nullptr) return {};
  if (memory->is_shared) {
    const pfx_census_thread* const holder = sharer_with_id(id, address, *memory, sleeper);
    return holder != nullptr ? waiting_for(*holder, PFX_RELATION_MUTEX_HOLDER, futex) : Cause{};
  }
  for (const pfx_census_thread* thread : sleeper.tasks.threads_with_inner_id(id)) {
    if (thread->memory == sleeper.thread.memory) {
      return waiting_for(*thread, PFX_RELATION_MUTEX_HOLDER, futex);
    }
  }
  return {PFX_RELATION_EXITED_HOLDER, {id}};
}

Cause mutex_cause(const Futex& futex, const Sleeper& sleeper) {
  const std::optional<Mutex> mutex = contended_mutex_at(futex.address, sleeper);
  const bool fits = mutex && mutex->lock == futex.expected && (mutex->kind & inheriting_bit) == 0 &&
                    futex.operation == (futex.has_timeout ? FUTEX_WAIT_BITSET : FUTEX_WAIT) &&
                    futex.is_private == ((mutex->kind & shared_bit) == 0);
  return fits && waits_in_glibc(sleeper) ? held_by(mutex->owner, futex, sleeper) : Cause{};
}

// The kernel refuses to wait for a priority-inheriting mutex if that would close a cycle, or if its
// owner is gone. glibc then sleeps for ever on a zero in its own frame.
bool is_parked(const Futex& futex, const Sleeper& sleeper) {
  // A caller's semaphore or condition lies further up, and a 64-bit semaphore is aligned.
  const bool is_wide = has_wide_mutexes(sleeper.abi);
  const uint64_t farthest = sleeper.abi == Abi::i386 ? 224 : 128;
  return futex.operation == FUTEX_WAIT_BITSET && !futex.has_timeout &&
         (sleeper.int_argument(1) & FUTEX_CLOCK_REALTIME) != 0 &&
         futex.address - sleeper.call.stack_pointer < farthest &&
         (!is_wide || futex.address % 8 != 0) && waits_in_glibc(sleeper);
}

// The inheriting mutexes that a register or the parked frame points into at `offset`, with owners.
std::map<uint64_t, uint32_t> mutexes_at_hand(uint64_t offset, const Futex& futex,
                                             const Sleeper& sleeper) {
  std::vector<uint64_t> values(std::begin(sleeper.thread.saved_registers),
                               std::end(sleeper.thread.saved_registers));
  const unsigned size = pointer_size(sleeper.abi);
  for (uint64_t at = sleeper.call.stack_pointer; at < futex.address; at += size) {
    const auto value = std::as_writable_bytes(std::span(&values.emplace_back(), 1)).first(size);
    if (!read_resident_memory(sleeper.tid(), at, value)) return {};
  }
  std::map<uint64_t, uint32_t> owners;
  for (const uint64_t value : values) {
    const std::optional<Mutex> mutex = contended_mutex_at(value - offset, sleeper);
    if (mutex && (mutex->kind & inheriting_bit) != 0) owners[value - offset] = mutex->owner;
  }
  return owners;
}

// The mutex is no argument of the parked call, but glibc still has the address of its kind, or else
// its own. The caller may have left those of others about, such as one that it holds.
Cause refused_mutex_cause(const Futex& futex, const Sleeper& sleeper) {
  std::map<uint64_t, uint32_t> owners =
      mutexes_at_hand(offset_of_kind(sleeper.abi), futex, sleeper);
  if (owners.empty()) owners = mutexes_at_hand(0, futex, sleeper);
  std::vector<Cause> own, others;
  for (const auto& [address, owner] : owners) {
    const Cause cause = held_by(owner, {.address = address}, sleeper);
    if (cause.relation != PFX_RELATION_MUTEX_HOLDER) {
      others.push_back(cause);
    } else if (cause.ids.contains(sleeper.tid())) {
      own.push_back(cause);
    } else if (const auto call = read_sleeping_call(*cause.ids.begin());
               call && takes_inheriting_lock(call->args[1] & FUTEX_CMD_MASK)) {
      others.push_back(cause);  // only such a holder can be part of the kernel's cycle
    }
  }
  if (others.size() == 1) return others.front();
  return others.empty() && !own.empty() ? own.front() : Cause{};
}

// pthread_join waits on the word that the kernel clears as the other thread ends. In musl all
// threads have the same one, which is a lock.
Cause join_cause(const Futex& futex, const Sleeper& sleeper) {
  const pfx_census_thread* const thread =
      sleeper.tasks.only_thread_with_exit_word(sleeper.thread.memory, futex.address);
  if (futex.is_private || thread == nullptr || thread == &sleeper.thread) return {};
  return waiting_for(*thread, PFX_RELATION_JOINED_THREAD, futex);
}

}  // namespace

Cause futex_cause(const Sleeper& sleeper) {
  const Futex futex{.address = sleeper.call.args[0],
                    .operation = sleeper.int_argument(1) & FUTEX_CMD_MASK,
                    .is_private = (sleeper.int_argument(1) & FUTEX_PRIVATE_FLAG) != 0,
                    .expected = static_cast<uint32_t>(sleeper.call.args[2]),
                    .has_timeout = sleeper.call.args[3] != 0};
  if (takes_inheriting_lock(futex.operation)) {
    uint32_t lock = 0;
    const uint32_t owner = read_value(sleeper, futex.address, lock) ? lock & FUTEX_TID_MASK : 0;
    return owner != 0 ? held_by(owner, futex, sleeper) : Cause{};
  }
  if (futex.operation != FUTEX_WAIT && futex.operation != FUTEX_WAIT_BITSET) return {};
  if (futex.expected == 0) {
    return is_parked(futex, sleeper) ? refused_mutex_cause(futex, sleeper) : Cause{};
  }
  const Cause join = join_cause(futex, sleeper);
  return join.ids.empty() ? mutex_cause(futex, sleeper) : join;
}

}  // namespace pfx
