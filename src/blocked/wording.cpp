#include "pfx/blocked/wording.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pfx/base/error.hpp"
#include "pfx/capture/software_events.hpp"
#include "pfx/formats/command_line.hpp"

namespace pfx {

std::string name_of(const Party& party) {
  return fmt::format("{} ({})", party.tid, printable(party.comm));
}

std::string list_of(std::span<const Party> parties, size_t most, size_t unlisted) {
  std::string text;
  for (const Party& party : parties.first(std::min(parties.size(), most))) {
    text += (text.empty() ? "" : ", ") + name_of(party);
  }
  unlisted += parties.size() - std::min(parties.size(), most);
  return unlisted == 0 ? text : fmt::format("{} and {} more", text, unlisted);
}

std::string count_text(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, printable(noun), count == 1 ? "" : "s");
}

std::string cause_text(const Waiter& facts, size_t most) {
  std::string lock = facts.lock.empty() ? "" : ", for " + printable(facts.lock);
  if (facts.parties.empty() || facts.relation == PFX_RELATION_NONE) return lock;
  if (facts.relation == PFX_RELATION_EXITED_HOLDER) {
    return fmt::format("{}, held by {}, which is no longer in the process", lock,
                       facts.parties.front().tid);
  }
  const bool is_one = facts.parties.size() == 1;
  const std::string_view lead = facts.relation == PFX_RELATION_JOINED_THREAD ? "joining"
                                : facts.relation == PFX_RELATION_OTHER_END   ? "other end in"
                                : facts.relation != PFX_RELATION_CHILD       ? "held by"
                                : is_one                                     ? "for child"
                                                                             : "for children";
  return fmt::format("{}, {} {}{}", lock, lead,
                     list_of(facts.parties, most, facts.unlisted_parties),
                     facts.is_unaccepted ? ", not yet accepted" : "");
}

std::string duration_text(uint64_t ns) {
  const uint64_t ms = ns / 1'000'000;
  return ms < 1000 ? fmt::format("{} ms", ms) : fmt::format("{}.{} s", ms / 1000, ms / 100 % 10);
}

std::string waited_text(const ThreadWait& wait) {
  if (wait.call == nullptr) return {};
  return (wait.call->entry_seen ? " " : " at least ") + duration_text(wait.waited_ns);
}

std::string running_text(const ThreadWait& wait) {
  const bool is_in_call = wait.sample != nullptr && !wait.sample->call_name.empty();
  return is_in_call ? "running in " + wait.sample->call_name : "running";
}

std::string missing_stack_text(const ThreadWait& wait) {
  if (wait.sample == nullptr) return wait.facts.is_sampled ? "it was asleep at the snapshot" : "";
  const int error = wait.sample->error;
  if (error == 0) return wait.sample->stack.empty() ? "it could not be read" : "";
  return system_error("perf events are refused", error, remedy_for_perf_events(error)).what();
}

WaitWording::WaitWording(const BlockedThreads& threads, FrameTable& frames,
                         const ReportConfig& config)
    : frames_(frames),
      options_(config.decode),
      decoder_(options_, *threads.context),
      labels_(config, frames) {
  for (const auto* waits : {&threads.waiting, &threads.running}) {
    for (const ThreadWait& wait : *waits) {
      if (wait.traced != nullptr)
        commands_[wait.traced->comm].insert(wait.traced->process->command_line);
    }
  }
}

std::string WaitWording::call_text(const Call& call) {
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

std::string WaitWording::subject_of(const ThreadWait& wait) {
  const Waiter& facts = wait.facts;
  if (!facts.lock.empty()) return {};  // its cause names it
  if (facts.watched.size() == 1 && facts.unlisted_descriptors == 0) {
    return fmt::format("{}<{}>", facts.watched.front().fd, printable(facts.watched.front().label));
  }
  if (!facts.watched.empty()) {
    return count_text(facts.watched.size() + facts.unlisted_descriptors, "descriptor");
  }
  if (const std::string_view lock = frames_.lock_of(*wait.call); !lock.empty())
    return printable(lock);
  const CallMeaning& meaning = meanings_.read(*wait.call);
  if (!meaning.paths.empty()) return printable(meaning.paths.front().text);
  const CallMeaning::GivenDescriptor* const descriptor = meaning.descriptor();
  if (descriptor == nullptr) return {};
  TextBuffer label;
  labels_.after_descriptor(*descriptor, label);
  return fmt::format("{}{}", descriptor->number, label.view());
}

std::string WaitWording::brief_call_text(const ThreadWait& wait) {
  const Call& call = *wait.call;
  NameBuffer buffer;
  const std::string subject = subject_of(wait);
  return fmt::format("{}{}{}", syscall_name(call.abi, call.number, call.subcall, buffer),
                     subject.empty() ? "" : " on ", subject);
}

std::string WaitWording::title_of(const ThreadWait& wait, size_t width) const {
  const auto namesakes = wait.traced ? commands_.find(wait.traced->comm) : commands_.end();
  if (namesakes == commands_.end() || namesakes->second.size() == 1) return {};
  return brief_command(wait.traced->process->command_line, width);
}

}  // namespace pfx
