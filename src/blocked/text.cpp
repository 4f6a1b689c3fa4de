#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "pfx/blocked/report.hpp"
#include "pfx/decode/decoder.hpp"
#include "pfx/decode/meaning.hpp"
#include "pfx/formats/command_line.hpp"
#include "pfx/formats/text/labels.hpp"

namespace pfx {
namespace {

constexpr size_t most_named = 16;
constexpr size_t title_width = 100;

std::string name_of(const Party& party) {
  return fmt::format("{} ({})", party.tid, printable(party.comm));
}

std::string list_of(const std::vector<Party>& parties, size_t unlisted = 0) {
  std::string text;
  for (const Party& party : std::span(parties).first(std::min(parties.size(), most_named))) {
    text += (text.empty() ? "" : ", ") + name_of(party);
  }
  unlisted += parties.size() - std::min(parties.size(), most_named);
  return unlisted == 0 ? text : fmt::format("{} and {} more", text, unlisted);
}

std::string cause_text(const Waiter& facts) {
  if (facts.parties.empty() || facts.relation == PFX_RELATION_NONE) return {};
  if (facts.relation == PFX_RELATION_EXITED_HOLDER) {
    return fmt::format(", held by {}, which is no longer in the process",
                       facts.parties.front().tid);
  }
  const bool is_one = facts.parties.size() == 1;
  const std::string_view lead = facts.relation == PFX_RELATION_JOINED_THREAD ? "joining"
                                : facts.relation == PFX_RELATION_OTHER_END   ? "other end in"
                                : facts.relation != PFX_RELATION_CHILD       ? "held by"
                                : is_one                                     ? "for child"
                                                                             : "for children";
  return fmt::format(", {} {}{}", lead, list_of(facts.parties, facts.unlisted_parties),
                     facts.is_unaccepted ? ", not yet accepted" : "");
}

std::string watched_text(const Waiter& facts) {
  std::string text;
  const size_t shown = std::min(facts.watched.size(), most_named);
  for (const Watched& watched : std::span(facts.watched).first(shown)) {
    text += fmt::format("{}{}<{}>", text.empty() ? "" : ", ", watched.fd, printable(watched.label));
  }
  const size_t unlisted = facts.watched.size() - shown + facts.unlisted_descriptors;
  return unlisted == 0 ? text : fmt::format("{} and {} more", text, unlisted);
}

// Rounded down, since it may be a lower bound.
std::string duration_text(uint64_t ns) {
  const uint64_t ms = ns / 1'000'000;
  return ms < 1000 ? fmt::format("{} ms", ms) : fmt::format("{}.{} s", ms / 1000, ms / 100 % 10);
}

std::string waited_text(const ThreadWait& wait) {
  if (wait.call == nullptr) return {};
  return (wait.call->entry_seen ? " " : " at least ") + duration_text(wait.waited_ns);
}

class BlockedText {
 public:
  BlockedText(const BlockedThreads& threads, const ReportTools& tools, const ReportConfig& config)
      : threads_(threads),
        output_(tools.output),
        options_(config.decode),
        decoder_(options_, *threads.context),
        labels_(config, tools.frames) {}

  void write() {
    for (const ThreadWait& wait : threads_.waiting) {
      if (wait.traced != nullptr)
        commands_[wait.traced->comm].insert(wait.traced->process->command_line);
    }
    for (const std::vector<const ThreadWait*>& group : groups()) write_group(group);
    if (threads_.waiting.empty()) output_.write("no thread is blocked\n");
    write_list("running", threads_.running);
    write_list("stopped", threads_.stopped);
    write_list("not in a traced call", threads_.others);
    for (const auto* waits :
         {&threads_.waiting, &threads_.running, &threads_.stopped, &threads_.others}) {
      for (const ThreadWait& wait : *waits) write_operations(wait);
    }
    for (const std::vector<Party>& cycle : threads_.cycles) {
      std::string text = "DEADLOCK: ";
      for (const Party& party : cycle) text += name_of(party) + " -> ";
      output_.write(fmt::format("{}{}\n", text, cycle.front().tid));
    }
  }

 private:
  // The processes of a server share a name, and only their titles tell what each does.
  bool has_namesake(const Thread& thread) const {
    return !thread.process->command_line.empty() && commands_.at(thread.comm).size() > 1;
  }

  // Threads go together if they have the same stack and wait for the same parties.
  std::vector<std::vector<const ThreadWait*>> groups() {
    std::vector<std::vector<const ThreadWait*>> groups;
    std::map<std::string, size_t> places;
    for (const ThreadWait& wait : threads_.waiting) {
      const std::string_view stack = wait.call != nullptr ? FrameTable::stack_of(*wait.call) : "";
      const std::string key = stack.empty() || wait.facts.deadlocked
                                  ? std::to_string(wait.facts.thread.tid)
                                  : fmt::format("{} {} {}\n{}", wait.call->number,
                                                wait.facts.wait_in, cause_text(wait.facts), stack);
      const auto [place, is_new] = places.try_emplace(key, groups.size());
      if (is_new) groups.emplace_back();
      groups[place->second].push_back(&wait);
    }
    return groups;
  }

  void write_group(const std::vector<const ThreadWait*>& group) {
    const ThreadWait& wait = *group.front();
    const Waiter& facts = wait.facts;
    text_.clear();
    text_ += fmt::format("thread {}{} waits{} ", name_of(facts.thread),
                         wait.traced != nullptr ? "" : ", not traced,", waited_text(wait));
    append_call(wait);
    if (!facts.wait_in.empty()) text_ += fmt::format(" at {}", printable(facts.wait_in));
    text_ += cause_text(facts) + "\n";
    if (wait.traced != nullptr && has_namesake(*wait.traced)) {
      text_ +=
          fmt::format(" $ {}\n", brief_command(wait.traced->process->command_line, title_width));
    }
    append_watched(facts);
    if (group.size() > 1) {
      std::vector<Party> members;
      members.reserve(group.size());
      for (const ThreadWait* member : group) members.push_back(member->facts.thread);
      std::ranges::sort(members, {}, &Party::tid);
      text_ += fmt::format(" {} threads have this stack: {}\n", group.size(), list_of(members));
      append_differences(group);
    }
    if (wait.call != nullptr) labels_.append_stack(*wait.call, text_);
    text_ += '\n';
    output_.write(text_.view());
  }

  void append_call(const ThreadWait& wait) {
    if (wait.call == nullptr) {
      return text_.append(wait.facts.outside_call ? "outside any call"
                                                  : "in " + printable(wait.facts.call_name));
    }
    text_ += "in " + call_text(*wait.call);
  }

  std::string call_text(const Call& call) {
    NameBuffer buffer;
    TextBuffer text;
    text += fmt::format("{}(", syscall_name(call.abi, call.number, call.subcall, buffer));
    TextSink sink(text, options_, &labels_);
    labels_.set_call(&call);
    if (decoder_.arguments(call, CallPart::entry, sink)) {
      text += text.view().ends_with('(') || text.view().ends_with(' ') ? "..." : ", ...";
    }
    text += ')';
    return std::string(text.view());
  }

  void append_watched(const Waiter& facts) {
    const size_t shown = std::min(facts.watched.size(), most_named);
    const size_t unlisted = facts.watched.size() - shown + facts.unlisted_descriptors;
    for (const Watched& watched : std::span(facts.watched).first(shown)) {
      text_ += fmt::format(" watches {}<{}>", watched.fd, printable(watched.label));
      if (!watched.peers.empty() && facts.parties.empty()) {
        text_ += ", other end in " + list_of(watched.peers);
      }
      text_ += '\n';
    }
    if (unlisted != 0) text_ += fmt::format(" watches {} more\n", unlisted);
  }

  // A lock is the same whatever the timeout, but its address means another in another process.
  std::string awaited_key(const ThreadWait& wait) {
    if (!wait.facts.watched.empty()) return watched_text(wait.facts);
    const std::optional<uint64_t> lock = meanings_.read(*wait.call).number(Role::lock);
    return lock ? fmt::format("{} {}", wait.facts.thread.pid, *lock) : call_text(*wait.call);
  }

  // Threads that share a stack may each wait for another lock, or on other descriptors.
  void append_differences(const std::vector<const ThreadWait*>& group) {
    std::vector<std::pair<const ThreadWait*, std::vector<Party>>> parts;
    std::map<std::string, size_t> places;
    for (const ThreadWait* member : group) {
      const auto [place, is_new] = places.try_emplace(awaited_key(*member), parts.size());
      if (is_new) parts.push_back({member, {}});
      parts[place->second].second.push_back(member->facts.thread);
    }
    if (parts.size() == 1) return;
    for (const auto& [first, members] : parts) {
      const bool is_one = members.size() == 1;
      text_ += first->facts.watched.empty()
                   ? fmt::format(" {} {} in {}\n", list_of(members), is_one ? "waits" : "wait",
                                 call_text(*first->call))
                   : fmt::format(" {} {} {}\n", list_of(members), is_one ? "watches" : "watch",
                                 watched_text(first->facts));
    }
  }

  void write_operations(const ThreadWait& wait) {
    if (wait.operations.empty()) return;
    text_.clear();
    text_ += fmt::format("thread {} has in io_uring:\n", name_of(wait.facts.thread));
    const size_t shown = std::min(wait.operations.size(), most_named);
    for (const Call* operation : std::span(wait.operations).first(shown)) {
      text_ += ' ' + call_text(*operation);
      text_ += fmt::format(" for {}\n", duration_text(operation->exit_ns - operation->entry_ns));
    }
    if (const size_t unlisted = wait.operations.size() - shown) {
      text_ += fmt::format(" and {} more\n", unlisted);
    }
    output_.write(text_.view());
  }

  void write_list(std::string_view heading, const std::vector<ThreadWait>& waits) {
    if (waits.empty()) return;
    std::vector<Party> parties;
    parties.reserve(waits.size());
    for (const ThreadWait& wait : waits) parties.push_back(wait.facts.thread);
    output_.write(fmt::format("{}: {}\n", heading, list_of(parties)));
  }

  const BlockedThreads& threads_;
  Output& output_;
  DecodeOptions options_;
  Decoder decoder_;
  MeaningReader meanings_;
  Labels labels_;
  TextBuffer text_;
  std::map<std::string_view, std::set<std::string_view>> commands_;  // by the thread's name
};

}  // namespace

void write_blocked_text(const BlockedThreads& threads, const ReportTools& tools,
                        const ReportConfig& config) {
  BlockedText(threads, tools, config).write();
}

}  // namespace pfx
