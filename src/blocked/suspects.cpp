#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "pfx/base/units.hpp"
#include "pfx/blocked/verdict.hpp"

namespace pfx {
namespace {

// A healthy thread is in and out of shorter waits all the time, and seldom in a longer one.
constexpr uint64_t passing_wait_ns = 100 * millisecond_ns;
constexpr uint64_t lasting_wait_ns = 5 * second_ns;

struct Evidence {
  // A library's background threads wait for hours when all is well.
  bool concerns_program() const {
    return concern == Concern::high || (concern == Concern::usual && origin == Origin::program);
  }

  bool is_deadlocked = false;
  bool holds_lock = false;
  bool keeps_running = false;
  bool awaits_lock = false;
  Concern concern = Concern::usual;
  Origin origin = Origin::runtime;
  std::optional<uint64_t> waited_ns;  // or how long it has kept another waiting
};

Evidence evidence_of(const Suspect& suspect) {
  if (suspect.fibers) {
    // A runtime notes only now and then since when its fibers wait.
    return {.concern = suspect.fibers->reading.concern, .origin = suspect.fibers->reading.origin};
  }
  const ThreadWait& wait = *suspect.threads.front();
  if (wait.sample != nullptr) {
    // Nothing tells since when it runs.
    const bool matters = wait.awaited.for_lock || suspect.holds_interpreter;
    return {.holds_lock = wait.awaited.for_lock,
            .keeps_running = true,
            .concern = matters ? Concern::high : wait.reading.concern,
            .origin = wait.reading.origin};
  }
  // One that waits for a runtime's lock may wake every so often to try it again.
  const uint64_t least_ns = wait.facts.lock.empty() ? 0 : passing_wait_ns;
  return {.is_deadlocked = wait.facts.deadlocked,
          .holds_lock = wait.awaited.for_lock,
          .awaits_lock = waits_for_lock(wait.facts),
          .concern = wait.awaited.for_lock ? Concern::high : wait.reading.concern,
          .origin = wait.reading.origin,
          .waited_ns = std::max({least_ns, wait.waited_ns, wait.awaited.longest_ns})};
}

// The length of a wait counts before its kind, but only roughly: the threads of one hang did not
// all stop at once.
void rank(std::vector<Suspect>& suspects) {
  uint64_t longest_ns = 0;
  for (const Suspect& suspect : suspects) {
    const Evidence evidence = evidence_of(suspect);
    if (evidence.concerns_program())
      longest_ns = std::max(longest_ns, evidence.waited_ns.value_or(0));
  }
  const uint64_t long_ns = std::clamp(longest_ns / 4, passing_wait_ns, lasting_wait_ns);
  std::ranges::stable_sort(suspects, std::greater{}, [&](const Suspect& suspect) {
    const Evidence evidence = evidence_of(suspect);
    const uint64_t waited_ns = evidence.waited_ns.value_or(long_ns);
    return std::tuple(evidence.is_deadlocked, evidence.concern != Concern::low,
                      waited_ns >= passing_wait_ns, evidence.concerns_program(),
                      waited_ns >= long_ns, evidence.holds_lock, evidence.keeps_running,
                      evidence.awaits_lock, evidence.concern, waited_ns);
  });
}

// A runtime's own thread that is asleep again was only caught between two waits.
bool is_busy(const ThreadWait& wait) {
  return wait.sample != nullptr && !wait.sample->stack.empty() &&
         wait.reading.interpreter_lock.empty() &&
         !(wait.has_paused && wait.reading.origin == Origin::runtime);
}

}  // namespace

std::string running_key(const ThreadWait& wait, const FrameTable& frames) {
  std::string key = "running", buffer;
  for (const Frame* frame : frames.frames_of(frames.folded(wait.stack(frames), buffer))) {
    const CodeFrame& code = frame->functions.back();
    key += fmt::format("\n{} {} {}", code.module, code.function,
                       code.language.empty() ? "" : code.file);
  }
  return key;
}

uint64_t longest_wait_ns(const FiberGroup& group) {
  uint64_t longest_ns = 0;
  for (const FiberGroup::Member& member : group.members)
    longest_ns = std::max(longest_ns, member.waited_ns);
  return longest_ns;
}

std::vector<Suspect> suspects_among(const BlockedThreads& threads, const FrameTable& frames) {
  std::vector<Suspect> suspects;
  std::map<std::string, size_t> places;
  std::set<uint32_t> queued_pids;  // some of their threads wait for their turn to run
  std::string buffer;
  const auto add = [&](const ThreadWait& wait, const std::string& key) -> Suspect& {
    const auto [place, is_new] = places.try_emplace(key, suspects.size());
    if (is_new) suspects.emplace_back();
    suspects[place->second].threads.push_back(&wait);
    return suspects[place->second];
  };
  for (const ThreadWait& wait : threads.waiting) {
    const bool awaits_turn = !wait.reading.interpreter_lock.empty();
    if (awaits_turn) queued_pids.insert(wait.facts.thread.pid);
    if (wait.reading.idleness != Idleness::none || (awaits_turn && wait.awaited.waiters == 0))
      continue;
    const std::string_view stack = frames.folded(wait.stack(frames), buffer);
    const bool stands_alone = stack.empty() || wait.facts.deadlocked || wait.awaited.for_lock;
    const std::string key = stands_alone ? std::to_string(wait.facts.thread.tid)
                                         : fmt::format("{}\n{}", wait.call->number, stack);
    add(wait, key);
  }
  for (const auto* waits : {&threads.running, &threads.stopped, &threads.others}) {
    for (const ThreadWait& wait : *waits) {
      const bool may_hold_interpreter = waits == &threads.running &&
                                        wait.reading.interpreter_lock.empty() &&
                                        queued_pids.contains(wait.facts.thread.pid);
      const bool is_grouped = is_busy(wait) && wait.awaited.waiters == 0;
      if (!is_grouped && wait.awaited.waiters == 0 && !may_hold_interpreter) continue;
      add(wait, is_grouped ? running_key(wait, frames) : std::to_string(wait.facts.thread.tid))
          .holds_interpreter |= may_hold_interpreter;
    }
  }
  for (const FiberGroup& group : threads.fibers) {
    if (group.reading.idleness == Idleness::none) suspects.push_back({.fibers = &group});
  }
  rank(suspects);
  return suspects;
}

}  // namespace pfx
