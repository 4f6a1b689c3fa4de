#include "pfx/blocked/causes.hpp"

#include <poll.h>

#include <algorithm>

#include "described/trait.hpp"
#include "pfx/base/files.hpp"
#include "pfx/base/words.hpp"
#include "pfx/decode/meaning.hpp"
#include "pfx/syscalls/catalog.hpp"

namespace pfx {
namespace {

constexpr size_t most_polled = 1 << 16;

Cause other_end(const pfx_channel& channel, const Sleeper& sleeper) {
  const OtherEnd& end = sleeper.files.other_end_of(channel, sleeper.tid());
  return {PFX_RELATION_OTHER_END, end.pids, end.is_unaccepted};
}

// The thread is in the kernel's queue for one channel, whichever call brought it there.
Cause queued(const Sleeper& sleeper) {
  const pfx_channel& channel = sleeper.thread.sleeps_on;
  Cause cause = other_end(channel, sleeper);
  // Anyone may open a FIFO, a socket may have a timeout, and a process that has both ends of a pipe
  // may mean to write to it from a signal handler.
  const OtherEnd& end = sleeper.files.other_end_of(channel, sleeper.tid());
  if (channel.kind == PFX_CHANNEL_PIPE && end.has_every_file &&
      !end.pids.contains(sleeper.thread.pid)) {
    cause.obstacles.push_back({.pids = end.pids, .files = end.files});
  }
  return cause;
}

// Only a terminal's first reader and first writer are in its queues. The rest wait for their turn.
Cause turn_at_terminal(const Sleeper& sleeper, int fd) {
  const OpenFiles::Descriptor* const descriptor = sleeper.files.find(sleeper.thread, fd);
  const bool fits = descriptor != nullptr && descriptor->channel.kind == PFX_CHANNEL_TERMINAL &&
                    sleeper.status.state == 'S';
  return fits ? other_end(descriptor->channel, sleeper) : Cause{};
}

Cause watching(std::vector<int> fds, const Sleeper& sleeper) {
  std::ranges::sort(fds);
  fds.erase(std::unique(fds.begin(), fds.end()), fds.end());
  Cause cause;
  for (const int fd : std::span(fds).first(std::min(fds.size(), Waiter::most_listed))) {
    const OpenFiles::Descriptor* const descriptor = sleeper.files.find(sleeper.thread, fd);
    const Cause peers = descriptor != nullptr ? other_end(descriptor->channel, sleeper) : Cause{};
    if (fds.size() == 1) cause = peers;
    cause.watched.push_back(
        {fd, sleeper.files.label_of(sleeper.thread, fd), parties_of(peers.ids, sleeper.tasks)});
  }
  cause.unlisted_descriptors = fds.size() - cause.watched.size();
  return cause;
}

// Its lines are like "tfd: 5 events: 19 data: 5  pos:0 ino:1a2b sdev:8".
Cause epoll_set(const Sleeper& sleeper, int set) {
  const std::string info = read_descriptor_info(sleeper.tid(), set);
  std::vector<int> fds;
  uint32_t unlisted = 0;
  for (const std::string_view line : split(info, "\n")) {
    const std::vector<std::string_view> words = split(line, " \t:");
    if (words.size() < 10 || words[0] != "tfd") continue;
    const int fd = to_number<int>(words[1]).value_or(-1);
    // A file stays in the set while any copy of it is open, so its number may now be another's.
    const bool is_checked = fds.size() < Waiter::most_listed;
    if (is_checked &&
        to_number<uint64_t>(words[9], 16) ==
            to_number<uint64_t>(labelled_value(read_descriptor_info(sleeper.tid(), fd), "ino"))) {
      fds.push_back(fd);
    } else {
      unlisted++;
    }
  }
  Cause cause = watching(fds, sleeper);
  cause.unlisted_descriptors += unlisted;
  if (unlisted != 0) cause.ids.clear();
  return cause;
}

Cause polled(const Sleeper& sleeper) {
  const auto count = static_cast<uint32_t>(sleeper.call.args[1]);
  if (count > most_polled) return {.unlisted_descriptors = count};
  std::vector<pollfd> entries(count);
  if (!read_resident_memory(sleeper.tid(), sleeper.call.args[0],
                            std::as_writable_bytes(std::span(entries)))) {
    return {};
  }
  std::vector<int> fds;
  for (const pollfd& entry : entries) {
    if (entry.fd >= 0) fds.push_back(entry.fd);
  }
  return watching(fds, sleeper);
}

Cause selected(const Sleeper& sleeper) {
  const size_t count = std::clamp<int>(sleeper.int_argument(0), 0, most_polled);
  std::vector<std::byte> bits((count + 7) / 8);
  std::vector<int> fds;
  for (const uint64_t set : std::span(sleeper.call.args).subspan(1, 3)) {
    if (set == 0) continue;
    if (!read_resident_memory(sleeper.tid(), set, bits)) return {};
    for (size_t fd = 0; fd < count; fd++) {
      if (std::to_integer<int>(bits[fd / 8] >> fd % 8) & 1) fds.push_back(static_cast<int>(fd));
    }
  }
  return watching(fds, sleeper);
}

Cause interruptible_cause(const Sleeper& sleeper, const CallMeaning& meaning) {
  const auto has = [&](Role role) { return meaning.number(role).has_value(); };
  const auto value = [&](Role role) { return static_cast<int>(meaning.number(role).value_or(0)); };

  if (sleeper.thread.sleeps_on.kind != PFX_CHANNEL_NONE) return queued(sleeper);
  if (has(Role::file_lock)) return flock_cause(sleeper);
  if (has(Role::record_lock)) return fcntl_cause(sleeper);
  if (has(Role::source) != has(Role::destination))
    return turn_at_terminal(sleeper, value(has(Role::source) ? Role::source : Role::destination));
  if (has(Role::awaited_pid)) return waitpid_cause(sleeper, value(Role::awaited_pid));
  if (has(Role::awaited_id))
    return waitid_cause(sleeper, value(Role::awaited_id_type), value(Role::awaited_id));
  if (has(Role::epoll_set)) return epoll_set(sleeper, value(Role::epoll_set));
  if (has(Role::poll_list)) return polled(sleeper);
  if (has(Role::descriptor_set)) return selected(sleeper);
  return {};
}

}  // namespace

Cause cause_of(const Sleeper& sleeper) {
  Call call{.abi = sleeper.abi,
            .state = CallState::blocked,
            .number = static_cast<uint32_t>(sleeper.call.number)};
  std::ranges::copy(sleeper.call.args, call.args.begin());
  MeaningReader reader;
  const CallMeaning& meaning = reader.read(call);
  // After a signal's handler, glibc goes back to waiting for a mutex or a thread.
  if (meaning.number(Role::futex_operation)) return futex_cause(sleeper);

  Cause cause = interruptible_cause(sleeper, meaning);
  // Any other wait can be given a timeout that way, as by `flock -w`.
  if (!cause.obstacles.empty() && sleeper.tasks.has_handled_timer(sleeper.thread.pid)) {
    cause.obstacles.clear();
  }
  // A call takes no reference if no other thread could close the descriptor.
  for (const CallMeaning::GivenDescriptor& given : meaning.descriptors) {
    const OpenFiles::Descriptor* const descriptor =
        sleeper.files.find(sleeper.thread, given.number);
    if (descriptor && sleeper.thread.shares_table) cause.held_files.push_back(descriptor->file);
  }
  return cause;
}

std::vector<Party> parties_of(const std::set<uint32_t>& ids, Tasks& tasks) {
  std::vector<Party> parties;
  size_t count = 0;
  for (const uint32_t id : ids) {
    if (count++ == Waiter::most_listed) break;
    if (const TaskStatus* const task = tasks.status(id)) parties.push_back(task->party);
  }
  return parties;
}

}  // namespace pfx
