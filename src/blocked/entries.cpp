#include "pfx/blocked/entries.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "pfx/base/error.hpp"
#include "pfx/blocked/verdict.hpp"

namespace pfx {
namespace {

constexpr size_t most_named = 16;
constexpr size_t most_differences = 32;
constexpr size_t most_frames = 64;
constexpr size_t title_width = 100;

}  // namespace

BlockedEntries::BlockedEntries(WaitWording& wording, const FrameTable& frames, bool is_whole)
    : wording_(wording),
      frames_(frames),
      is_whole_(is_whole),
      most_named_(is_whole ? SIZE_MAX : most_named) {}

std::string BlockedEntries::shown_stack(const ThreadWait& wait) const {
  const std::string_view stack = wait.stack(frames_);
  std::string buffer;
  return std::string(is_whole_ ? stack : frames_.folded(stack, buffer));
}

std::vector<BlockedEntries::Group> BlockedEntries::groups_of(const Group& waits) const {
  std::vector<Group> groups;
  std::map<std::string, size_t> places;
  for (const ThreadWait* wait : waits) {
    const std::string stack = shown_stack(*wait);
    const std::string key =
        stack.empty() || wait->facts.deadlocked ? std::to_string(wait->facts.thread.tid)
        : wait->sample != nullptr
            ? running_key(*wait, frames_)
            : fmt::format("{} {} {}\n{}", wait->call->number, wait->facts.wait_in,
                          cause_text(wait->facts, most_named_), stack);
    const auto [place, is_new] = places.try_emplace(key, groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(wait);
  }
  return groups;
}

std::string BlockedEntries::heading_of(const ThreadWait& wait) {
  const Waiter& facts = wait.facts;
  if (wait.sample != nullptr)
    return fmt::format("thread {} is {}\n", name_of(facts.thread), running_text(wait));
  const std::string call = wait.call != nullptr ? "in " + wording_.call_text(*wait.call)
                           : facts.outside_call ? "outside any call"
                                                : "in " + printable(facts.call_name);
  std::string text =
      fmt::format("thread {}{} waits{} {}", name_of(facts.thread),
                  wait.traced != nullptr ? "" : ", not traced,", waited_text(wait), call);
  if (!facts.wait_in.empty()) text += fmt::format(" at {}", printable(facts.wait_in));
  return text + cause_text(facts, most_named_) + "\n";
}

std::string BlockedEntries::of_threads(const Group& group) {
  const ThreadWait& wait = *group.front();
  std::string text = heading_of(wait);
  if (const std::string title = wording_.title_of(wait, title_width); !title.empty()) {
    text += fmt::format(" $ {}\n", title);
  }
  text += watched_lines(wait.facts);
  if (group.size() > 1) {
    std::vector<Party> members;
    members.reserve(group.size());
    for (const ThreadWait* member : group) members.push_back(member->facts.thread);
    std::ranges::sort(members, {}, &Party::tid);
    text += fmt::format(" {} threads {}: {}\n", group.size(),
                        wait.sample != nullptr ? "are in these functions" : "have this stack",
                        list_of(members, most_named_));
    if (wait.call != nullptr) text += difference_lines(group);
  }
  return text + stack_lines(shown_stack(wait)) + '\n';
}

std::string BlockedEntries::of_fibers(const FiberGroup& group) const {
  const uint64_t waited_ns = longest_wait_ns(group);
  std::string text =
      fmt::format("{} of {} ({}) [{}{}]:", count_text(group.members.size(), group.kind),
                  group.thread->pid, printable(group.thread->comm), printable(group.wait_reason),
                  waited_ns != 0 ? ", at least " + duration_text(waited_ns) : "");
  const size_t shown = std::min(group.members.size(), most_named_);
  for (size_t index = 0; index < shown; ++index) {
    text += fmt::format("{} {}", index == 0 ? "" : ",", group.members[index].id);
  }
  if (const size_t unlisted = group.members.size() - shown)
    text += fmt::format(" and {} more", unlisted);
  std::string buffer;
  text += '\n' + stack_lines(is_whole_ ? group.stack : frames_.folded(group.stack, buffer));
  frames_.for_each_frame(group.created_by, [&](uint32_t, const Frame& frame) {
    text += fmt::format(" created by {}\n", frame.shown_lines.front());
  });
  return text + '\n';
}

std::string BlockedEntries::stack_lines(std::string_view stack) const {
  std::string text;
  size_t count = 0;
  frames_.for_each_frame(stack, [&](uint32_t, const Frame& frame) {
    if (is_whole_ || ++count <= most_frames) text += frame.text;
  });
  if (count > most_frames) text += fmt::format(" > ... and {} more\n", count - most_frames);
  return text;
}

std::string BlockedEntries::watched_lines(const Waiter& facts) const {
  std::string text;
  const size_t shown = std::min(facts.watched.size(), most_named_);
  const size_t unlisted = facts.watched.size() - shown + facts.unlisted_descriptors;
  for (const Watched& watched : std::span(facts.watched).first(shown)) {
    text += fmt::format(" watches {}<{}>", watched.fd, printable(watched.label));
    if (!watched.peers.empty() && facts.parties.empty()) {
      text += ", other end in " + list_of(watched.peers, most_named_);
    }
    text += '\n';
  }
  return unlisted == 0 ? text : fmt::format("{} watches {} more\n", text, unlisted);
}

std::string BlockedEntries::watched_text(const Waiter& facts) const {
  std::string text;
  const size_t shown = std::min(facts.watched.size(), most_named_);
  for (const Watched& watched : std::span(facts.watched).first(shown)) {
    text += fmt::format("{}{}<{}>", text.empty() ? "" : ", ", watched.fd, printable(watched.label));
  }
  const size_t unlisted = facts.watched.size() - shown + facts.unlisted_descriptors;
  return unlisted == 0 ? text : fmt::format("{} and {} more", text, unlisted);
}

// A lock is the same whatever the timeout, but its address means another in another process. The
// waiters for a runtime's lock each sleep on an address of their own.
std::string BlockedEntries::awaited_key(const ThreadWait& wait) {
  if (!wait.facts.lock.empty()) return wait.facts.lock;
  if (!wait.facts.watched.empty()) return watched_text(wait.facts);
  const std::optional<uint64_t> lock = meanings_.read(*wait.call).number(Role::lock);
  return lock ? fmt::format("{} {}", wait.facts.thread.pid, *lock) : wording_.call_text(*wait.call);
}

// Threads that share a stack may each wait for another lock, or on other descriptors.
std::string BlockedEntries::difference_lines(const Group& group) {
  std::vector<std::pair<const ThreadWait*, std::vector<Party>>> parts;
  std::map<std::string, size_t> places;
  for (const ThreadWait* member : group) {
    const auto [place, is_new] = places.try_emplace(awaited_key(*member), parts.size());
    if (is_new) parts.push_back({member, {}});
    parts[place->second].second.push_back(member->facts.thread);
  }
  if (parts.size() == 1) return {};
  const size_t shown = is_whole_ ? parts.size() : std::min(parts.size(), most_differences);
  std::string text;
  for (const auto& [first, members] : std::span(parts).first(shown)) {
    const bool is_one = members.size() == 1;
    const std::string names = list_of(members, most_named_);
    text += first->facts.watched.empty()
                ? fmt::format(" {} {} in {}\n", names, is_one ? "waits" : "wait",
                              wording_.call_text(*first->call))
                : fmt::format(" {} {} {}\n", names, is_one ? "watches" : "watch",
                              watched_text(first->facts));
  }
  return shown == parts.size() ? text : fmt::format("{} and {} more\n", text, parts.size() - shown);
}

std::string BlockedEntries::of_operations(const ThreadWait& wait) {
  if (wait.operations.empty()) return {};
  std::string text = fmt::format("thread {} has in io_uring:\n", name_of(wait.facts.thread));
  const size_t shown = std::min(wait.operations.size(), most_named_);
  for (const Call* operation : std::span(wait.operations).first(shown)) {
    text += fmt::format(" {} for {}\n", wording_.call_text(*operation),
                        duration_text(operation->exit_ns - operation->entry_ns));
  }
  const size_t unlisted = wait.operations.size() - shown;
  return unlisted == 0 ? text : fmt::format("{} and {} more\n", text, unlisted);
}

std::string BlockedEntries::of_state(std::string_view heading,
                                     const std::vector<ThreadWait>& waits) const {
  if (waits.empty()) return {};
  std::vector<Party> parties;
  parties.reserve(waits.size());
  for (const ThreadWait& wait : waits) parties.push_back(wait.facts.thread);
  return fmt::format("{}: {}\n", heading, list_of(parties, most_named_));
}

}  // namespace pfx
