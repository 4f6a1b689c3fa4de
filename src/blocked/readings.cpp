#include <netinet/tcp.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "pfx/blocked/verdict.hpp"
#include "pfx/decode/descriptor.hpp"
#include "pfx/decode/meaning.hpp"

namespace pfx {
namespace {

// A wait for a child that is not traced is all that the report can tell of that child.
bool awaits_traced(const Waiter& facts, const TraceContext& context) {
  return !facts.parties.empty() && std::ranges::all_of(facts.parties, [&](const Party& party) {
    return context.find_thread(party.tid) != nullptr;
  });
}

WaitKind kind_of(const ThreadWait& wait, const CallMeaning& meaning, const TraceContext& context) {
  const Call& call = *wait.call;
  const Waiter& facts = wait.facts;
  if (facts.state == 'D') return WaitKind::other;
  if (facts.relation == PFX_RELATION_JOINED_THREAD) return WaitKind::end;
  if (facts.relation == PFX_RELATION_CHILD && awaits_traced(facts, context)) return WaitKind::end;
  if (call.has(Trait::polls) && !facts.watched.empty()) return WaitKind::poll;
  return wait_kind_of(meaning);
}

bool is_socket(const Watched& watched) {
  return watched.label.starts_with("TCP") || watched.label.starts_with("socket:");
}

bool is_event(const Watched& watched) { return watched.label.starts_with("anon_inode:"); }

// The members of an epoll set are known only by their labels.
bool watches_listener(const Waiter& facts, const CallMeaning& meaning) {
  const auto is_labelled_so = [](const Watched& watched) {
    return watched.label.starts_with("TCP") && watched.label.find("->") == std::string::npos;
  };
  const auto listens = [](const CallMeaning::GivenDescriptor& given) {
    const std::optional<DescriptorTarget> target = DescriptorTarget::of(given);
    return given.is_listed && target && target->endpoints().state == TCP_LISTEN;
  };
  return std::ranges::any_of(facts.watched, is_labelled_so) ||
         std::ranges::any_of(meaning.descriptors, listens);
}

WaitReading read_thread(const ThreadWait& wait, const CallMeaning& meaning,
                        const TraceContext& context, const FrameTable& frames) {
  const Waiter& facts = wait.facts;
  const WaitingStack stack{
      .frames = frames.frames_of(frames.shown_stack(*wait.call)),
      .kind = kind_of(wait, meaning, context),
      .is_main_thread = facts.thread.tid == facts.thread.pid,
      .watches_listener = watches_listener(facts, meaning),
      .watches_one_connection = facts.watched.size() == 1 && is_socket(facts.watched.front()),
      .watches_only_events = !facts.watched.empty() && std::ranges::all_of(facts.watched, is_event),
      .title = wait.traced->process->command_line};
  // Without its stack, nothing tells that it is not inside a request.
  WaitReading reading = stack.frames.empty() ? WaitReading{} : read_wait(stack);
  if (facts.deadlocked || waits_for_lock(facts)) {
    return {.concern = Concern::high, .place = reading.place, .origin = reading.origin};
  }
  return reading;
}

// Its stack is read for its place. A helper of a runtime is not idle while it runs, but seldom the
// cause of a hang, and neither is a thread that has gone to sleep since.
WaitReading read_running(const ThreadWait& wait, const FrameTable& frames) {
  const WaitingStack stack{
      .frames = frames.frames_of(wait.sample->stack),
      .kind = wait.sample->call_name.starts_with("futex") ? WaitKind::futex : WaitKind::other,
      .is_main_thread = wait.facts.thread.tid == wait.facts.thread.pid,
      .title = wait.traced->process->command_line};
  WaitReading reading = stack.frames.empty() ? WaitReading{} : read_wait(stack);
  const bool is_helper = std::exchange(reading.idleness, Idleness::none) != Idleness::none;
  reading.needs_company = false;
  reading.concern = is_helper || wait.has_paused ? Concern::low : Concern::high;
  return reading;
}

WaitReading read_fibers(const FiberGroup& group, const FrameTable& frames) {
  WaitReading reading =
      read_wait({.frames = frames.frames_of(group.stack), .wait_reason = group.wait_reason});
  if (group.is_runtimes_own && reading.concern != Concern::high)
    reading.idleness = Idleness::runtime;
  return reading;
}

void doubt_lone_pool_threads(std::vector<ThreadWait>& waits, const FrameTable& frames) {
  std::map<std::pair<uint32_t, std::string>, std::vector<ThreadWait*>> pools;
  std::string buffer;
  for (ThreadWait& wait : waits) {
    if (!wait.reading.needs_company) continue;
    const std::string_view stack = frames.folded(FrameTable::stack_of(*wait.call), buffer);
    pools[{wait.facts.thread.pid, std::string(stack)}].push_back(&wait);
  }
  for (const auto& [key, members] : pools) {
    if (members.size() == 1) members.front()->reading.idleness = Idleness::none;
  }
}

void note_awaited(BlockedThreads& threads) {
  std::map<uint32_t, Awaited> awaited;
  for (const ThreadWait& wait : threads.waiting) {
    const Waiter& facts = wait.facts;
    if (wait.reading.idleness != Idleness::none || facts.relation == PFX_RELATION_EXITED_HOLDER)
      continue;
    for (const Party& party : facts.parties) {
      // The leader stands for its process here, and any other thread may be the one that is meant.
      if (facts.relation == PFX_RELATION_OTHER_END && party.pid == facts.thread.pid) continue;
      Awaited& entry = awaited[party.tid];
      ++entry.waiters;
      entry.longest_ns = std::max(entry.longest_ns, wait.waited_ns);
      entry.for_lock |= waits_for_lock(facts);
    }
  }
  for (auto* waits : {&threads.waiting, &threads.running, &threads.stopped, &threads.others}) {
    for (ThreadWait& wait : *waits) {
      const auto found = awaited.find(wait.facts.thread.tid);
      if (found == awaited.end()) continue;
      wait.awaited = found->second;
      wait.reading.idleness = Idleness::none;
    }
  }
}

}  // namespace

bool waits_for_lock(const Waiter& facts) {
  constexpr std::array others{PFX_RELATION_NONE, PFX_RELATION_JOINED_THREAD, PFX_RELATION_OTHER_END,
                              PFX_RELATION_CHILD};
  return !facts.lock.empty() || std::ranges::count(others, facts.relation) == 0;
}

void read_waits(BlockedThreads& threads, const FrameTable& frames) {
  MeaningReader meanings;
  // A thread that polls for its turn to run is often found just as it has woken.
  for (auto* waits : {&threads.waiting, &threads.running}) {
    for (ThreadWait& wait : *waits) {
      if (wait.sample) wait.reading = read_running(wait, frames);
      if (!wait.call) continue;
      wait.reading = read_thread(wait, meanings.read(*wait.call), *threads.context, frames);
    }
  }
  for (FiberGroup& group : threads.fibers) group.reading = read_fibers(group, frames);
  doubt_lone_pool_threads(threads.waiting, frames);
  note_awaited(threads);
}

}  // namespace pfx
