#include "pfx/blocked/verdict_lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "pfx/base/error.hpp"

namespace pfx {
namespace {

// Of parties or places. These lines should not wrap.
constexpr size_t most_in_line = 2;
constexpr size_t brief_title_width = 70;
constexpr size_t native_name_width = 80;

// By Idleness.
constexpr std::array<std::string_view, 8> idle_phrases{"",
                                                       "in an empty pool",
                                                       "waiting to accept a connection",
                                                       "in an event loop",
                                                       "waiting for a connection's next request",
                                                       "waiting for a signal",
                                                       "watching over other threads or processes",
                                                       "of a runtime's or a library's own"};

std::string place_text(const Frame& frame) {
  const CodeFrame& function = frame.functions.front();
  std::string text = brief_name(function);
  if (!function.language.empty()) return printable(text);
  // A perf map names a function with its whole path, of which the end tells the most.
  if (const size_t path = text.find(" /"); text.size() > native_name_width && path != text.npos)
    text.erase(path + 1, text.rfind('/') - path);
  if (text.size() > native_name_width) text.replace(native_name_width, std::string::npos, "...");
  if (!function.file.empty()) text += fmt::format(" ({}:{})", function.file, function.line);
  return printable(text);
}

// The threads and fibers that share one line.
class Crowd {
 public:
  void add(std::string_view noun, uint64_t count, const WaitReading& reading) {
    counts_[noun] += count;
    if (reading.origin != Origin::runtime) places_[place_text(*reading.place)] += count;
  }

  std::string members() const {
    std::string text;
    for (const auto& [noun, count] : counts_)
      text += (text.empty() ? "" : " and ") + count_text(count, noun);
    return text;
  }

  // They let the reader notice a thread that does not belong here.
  std::string places() const {
    std::vector<std::pair<std::string, uint64_t>> ranked(places_.begin(), places_.end());
    std::ranges::stable_sort(ranked, std::greater{},
                             [](const auto& entry) { return entry.second; });
    std::string text;
    for (size_t index = 0; index < std::min(ranked.size(), most_in_line); ++index) {
      text += (index == 0 ? ", at " : ", ") + ranked[index].first;
    }
    if (ranked.size() <= most_in_line) return text;
    return fmt::format("{} and {} more", text, ranked.size() - most_in_line);
  }

 private:
  std::map<std::string_view, uint64_t> counts_;
  std::map<std::string, uint64_t> places_;
};

std::string place_of(const WaitReading& reading) {
  return reading.place != nullptr ? " at " + place_text(*reading.place) : "";
}

std::string fibers_line(const FiberGroup& group) {
  const std::string who = group.members.size() == 1 ? fmt::format("{} {}", printable(group.kind),
                                                                  group.members.front().id)
                                                    : count_text(group.members.size(), group.kind);
  return fmt::format("suspect: {} of {} ({}){}: {}\n", who, group.thread->pid,
                     printable(group.thread->comm), place_of(group.reading),
                     printable(group.wait_reason));
}

std::string activity_of(const ThreadWait& wait, WaitWording& wording) {
  const Waiter& facts = wait.facts;
  if (facts.state == 'R') return running_text(wait);
  if (facts.state == 'T' || facts.state == 't') return "stopped";
  if (wait.call != nullptr) {
    return fmt::format("{} in {}", duration_text(wait.waited_ns), wording.brief_call_text(wait));
  }
  if (facts.outside_call) return "outside any call";
  return facts.call_name.empty() ? "not in a traced call" : "in " + printable(facts.call_name);
}

}  // namespace

std::string missing_stack_lines(const BlockedThreads& threads) {
  std::map<std::string, std::vector<Party>> by_reason;
  for (const ThreadWait& wait : threads.running) {
    if (std::string reason = missing_stack_text(wait); !reason.empty())
      by_reason[std::move(reason)].push_back(wait.facts.thread);
  }
  std::string text;
  for (const auto& [reason, parties] : by_reason)
    text += fmt::format("no stack for {}: {}\n", list_of(parties, most_in_line), reason);
  return text;
}

std::string idle_lines(const BlockedThreads& threads) {
  std::map<Idleness, Crowd> idle;
  std::map<std::string_view, Crowd> queued;
  for (const ThreadWait& wait : threads.waiting) {
    const WaitReading& reading = wait.reading;
    if (reading.idleness != Idleness::none) idle[reading.idleness].add("thread", 1, reading);
    if (!reading.interpreter_lock.empty())
      queued[reading.interpreter_lock].add("thread", 1, reading);
  }
  for (const FiberGroup& group : threads.fibers) {
    if (group.reading.idleness == Idleness::none) continue;
    idle[group.reading.idleness].add(group.kind, group.members.size(), group.reading);
  }
  std::string text;
  for (const auto& [idleness, crowd] : idle) {
    text += fmt::format("idle: {} {}{}\n", crowd.members(),
                        idle_phrases.at(static_cast<size_t>(idleness)),
                        idleness == Idleness::runtime ? "" : crowd.places());
  }
  for (const auto& [lock, crowd] : queued) {
    text += fmt::format("waiting for {}: {}{}\n", lock, crowd.members(), crowd.places());
  }
  return text;
}

std::string master_lines(const BlockedThreads& threads, std::span<const Suspect> suspects,
                         size_t most) {
  std::set<uint32_t> busy_pids;
  std::set<uint32_t> awaited_pids;
  for (const ThreadWait& wait : threads.running) busy_pids.insert(wait.facts.thread.pid);
  for (const Suspect& suspect : suspects) {
    for (const ThreadWait* wait : suspect.threads) {
      if (wait->reading.concern != Concern::low) busy_pids.insert(wait->facts.thread.pid);
      for (const Party& party : wait->facts.parties) awaited_pids.insert(party.pid);
    }
  }
  std::string text;
  size_t count = 0;
  for (const UntracedChildren& children : threads.untraced_children) {
    const uint32_t pid = children.parent_pid;
    const bool is_awaited = std::ranges::any_of(
        children.listed, [&](const Party& child) { return awaited_pids.contains(child.pid); });
    if ((children.workers == 0 && busy_pids.contains(pid) && !is_awaited) || ++count > most)
      continue;
    const Thread* const leader = threads.context->find_thread(pid);
    const size_t meant = children.workers != 0 ? children.workers : children.count;
    const auto listed = std::span(children.listed).first(std::min(meant, children.listed.size()));
    const std::string role = children.workers != 0
                                 ? "is a master with " + count_text(meant, "worker")
                             : meant == 1 ? "has a child"
                                          : fmt::format("has {} children", meant);
    text += fmt::format("{} {}, not traced: {}; use --tree {}\n",
                        name_of(Party{pid, pid, leader != nullptr ? leader->comm : ""}), role,
                        list_of(listed, most_in_line, meant - listed.size()), pid);
  }
  return count <= most
             ? text
             : fmt::format("{}and {} more with children that are not traced\n", text, count - most);
}

std::string suspect_line(const Suspect& suspect, WaitWording& wording) {
  if (suspect.fibers != nullptr) return fibers_line(*suspect.fibers);
  const ThreadWait& wait = *suspect.threads.front();
  std::string text = "suspect: " + name_of(wait.facts.thread);
  if (suspect.threads.size() > 1)
    text += " and " + count_text(suspect.threads.size() - 1, "more thread");
  // One that no longer waits has left the call that the stack is of.
  text += fmt::format("{}: {}{}", wait.facts.sleeps() || !wait.call ? place_of(wait.reading) : "",
                      activity_of(wait, wording), cause_text(wait.facts, most_in_line));
  const auto differs = [&](const ThreadWait* other) {
    return cause_text(other->facts, most_in_line) != cause_text(wait.facts, most_in_line);
  };
  if (std::ranges::any_of(suspect.threads, differs)) text += " (not all for the same)";
  if (wait.awaited.waiters != 0)
    text += "; keeps " + count_text(wait.awaited.waiters, "thread") + " waiting";
  if (const std::string title = wording.title_of(wait, brief_title_width); !title.empty())
    text += "; $ " + title;
  return text + '\n';
}

std::string deadlock_lines(const BlockedThreads& threads) {
  std::string text;
  for (const std::vector<Party>& cycle : threads.cycles) {
    text += "DEADLOCK: ";
    for (const Party& party : cycle) text += name_of(party) + " -> ";
    text += fmt::format("{}\n", cycle.front().tid);
  }
  return text;
}

}  // namespace pfx
