#include "pfx/runtimes/idleness.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "pfx/base/words.hpp"

namespace pfx {
namespace {

// A thread that has nothing to do waits near the function that it began in.
constexpr size_t most_frames_of_idle_thread = 3;

bool is_gap(const Frame& frame) {
  return frame.is_cut() || (frame.flags & PFX_FRAME_LANGUAGE && !frame.is_known_in_language());
}

bool name_has_any(const Frame& frame, std::initializer_list<std::string_view> words) {
  std::string name(function_of(frame));
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return std::ranges::any_of(words, [&](auto word) { return name.find(word) != name.npos; });
}

bool sounds_busy(const Frame* frame) {
  return name_has_any(*frame, {"handle", "request", "reply", "response", "query"});
}

bool sounds_idle(const Frame* frame) {
  return name_has_any(*frame, {"queue", "pop", "take", "next", "idle", "cond", "worker", "loop",
                               "for_work", "get_work", "get_job", "get_task"});
}

// A loop that blocks in anything else does so for the work that it has in hand.
bool can_idle_in(Idleness idleness, WaitKind kind) {
  using enum WaitKind;
  if (kind == unknown) return true;
  const bool polls = kind == poll || kind == epoll;
  switch (idleness) {
    case Idleness::pool:
      return polls || kind == futex || kind == read;
    case Idleness::accept:
    case Idleness::event_loop:
      return polls || kind == accept;
    case Idleness::keep_alive:
      return polls || kind == read;
    default:
      return kind != other;
  }
}

// What the landmarks say of a stack.
struct Bearings {
  Idleness idleness = Idleness::none;
  bool is_in_task = false;
  bool blocks = false;  // what the program itself called does, and not just something inside that
  bool is_whole = true;
  std::vector<const Frame*> callers;  // the frames that are not the runtime's
  const Frame* place = nullptr;
};

const Landmark* landmark_at(const Frame& frame, const Frame* callee,
                            std::span<const Landmark> landmarks) {
  const auto found = std::ranges::find_if(landmarks, [&](const Landmark& mark) {
    return matches_name(function_of(frame), mark.function) &&
           frame.functions.back().file.ends_with(mark.file) &&
           (mark.callee.empty() || (callee && matches_name(function_of(*callee), mark.callee)));
  });
  return found == landmarks.end() ? nullptr : &*found;
}

Bearings bearings_of(std::span<const Frame* const> frames, std::span<const Landmark> landmarks,
                     Origin (*origin_of)(const Frame&)) {
  Bearings found;
  const Frame* callee = nullptr;
  bool callee_blocks = false;
  for (const Frame* frame : frames) {
    if (is_gap(*frame)) {
      found.is_whole = false;
      continue;
    }
    const bool is_what_waits = found.is_whole && found.callers.empty() && !found.is_in_task &&
                               found.idleness == Idleness::none;
    const Landmark* const mark = landmark_at(*frame, callee, landmarks);
    const auto is = [mark](Landmark::Sign sign) { return mark && mark->sign == sign; };
    if (is(Landmark::forks)) break;
    if (is(Landmark::idles) && is_what_waits) found.idleness = mark->idleness;
    found.is_in_task |= is(Landmark::runs_task);
    const Origin origin = origin_of(*frame);
    if (is_what_waits) {
      found.blocks =
          origin == Origin::runtime ? found.blocks || is(Landmark::blocks) : callee_blocks;
    }
    if (origin != Origin::runtime) found.callers.push_back(frame);
    if (!found.place || origin < origin_of(*found.place)) found.place = frame;
    callee_blocks = is(Landmark::blocks);
    callee = frame;
  }
  return found;
}

// A pool of the program's own making waits in its threads' first function, or in helpers of that.
bool may_be_pool(const Bearings& found) {
  std::span<const Frame* const> callers = found.callers;
  if (callers.size() > 1 && name_has_any(*callers.back(), {"lambda"})) {
    callers = callers.first(callers.size() - 1);  // it only started the thread
  }
  return found.blocks && std::ranges::none_of(callers, sounds_busy) &&
         (callers.empty() || std::ranges::all_of(callers.first(callers.size() - 1), sounds_idle));
}

WaitReading read_bearings(const WaitingStack& stack, const Bearings& found) {
  if (found.idleness != Idleness::none && can_idle_in(found.idleness, stack.kind)) {
    // A request may run a loop of its own, or wait for a thread.
    const bool nests =
        found.idleness == Idleness::event_loop || found.idleness == Idleness::supervisor;
    const bool may_be_nested =
        found.is_in_task || !found.is_whole || std::ranges::any_of(found.callers, sounds_busy);
    if (!nests || !may_be_nested) return {found.idleness};
  }
  if (stack.kind == WaitKind::sleep)
    return {.concern = found.is_in_task ? Concern::usual : Concern::low};
  if (found.is_in_task) return {.concern = Concern::high};
  if (stack.kind == WaitKind::accept) return {Idleness::accept};
  if (stack.watches_listener) return {Idleness::event_loop};
  if (!found.is_whole || found.callers.size() > most_frames_of_idle_thread) return {};
  if (stack.kind == WaitKind::signal) return {Idleness::signal};
  if (stack.kind == WaitKind::end && stack.is_main_thread) return {Idleness::supervisor};
  if (may_be_pool(found) && !stack.is_main_thread && can_idle_in(Idleness::pool, stack.kind)) {
    return {.idleness = Idleness::pool, .needs_company = true};
  }
  return {};
}

}  // namespace

std::string_view name_of(Idleness idleness) {
  constexpr std::array<std::string_view, 8> names{
      "", "pool", "accept", "event_loop", "keep_alive", "signal", "supervisor", "runtime"};
  return names.at(static_cast<size_t>(idleness));
}

WaitKind wait_kind_of(const CallMeaning& meaning) {
  const Call& call = *meaning.call;
  if (call.has(Trait::resumes_interrupted_call)) return WaitKind::unknown;
  if (call.has(Trait::sleeps)) return WaitKind::sleep;
  if (call.has(Trait::awaits_signal)) return WaitKind::signal;
  if (call.has(Trait::polls))
    return meaning.descriptors.empty() && !meaning.lacks_listed ? WaitKind::sleep : WaitKind::poll;
  if (meaning.number(Role::futex_operation)) return WaitKind::futex;
  if (meaning.number(Role::epoll_set)) return WaitKind::epoll;
  if (meaning.number(Role::accepting)) return WaitKind::accept;
  const bool reads = meaning.number(Role::source) && !meaning.number(Role::destination);
  return reads ? WaitKind::read : WaitKind::other;
}

Origin origin_by_flags(const Frame& frame) {
  if (frame.flags & (PFX_FRAME_RUNTIME | PFX_FRAME_INTERPRETER)) return Origin::runtime;
  return frame.flags & PFX_FRAME_PACKAGE ? Origin::package : Origin::program;
}

WaitReading read_by_landmarks(const WaitingStack& stack, std::span<const Frame* const> frames,
                              std::span<const Landmark> landmarks,
                              Origin (*origin_of)(const Frame&)) {
  const Bearings found = bearings_of(frames, landmarks, origin_of);
  WaitReading reading = read_bearings(stack, found);
  reading.place = found.place;
  if (found.place) reading.origin = origin_of(*found.place);
  return reading;
}

std::string_view module_name_of(const Frame& frame) {
  return file_name(frame.functions.back().module);
}

std::vector<const Frame*> frames_in(const WaitingStack& stack, std::string_view language) {
  std::vector<const Frame*> frames;
  for (const Frame* frame : stack.frames) {
    const bool is_wanted =
        frame->is_cut() ? !frames.empty() : frame->functions.back().language == language;
    if (is_wanted) frames.push_back(frame);
  }
  return frames;
}

bool has_function(const WaitingStack& stack, std::string_view pattern) {
  return std::ranges::any_of(
      stack.frames, [&](const Frame* frame) { return matches_name(function_of(*frame), pattern); });
}

bool has_module(const WaitingStack& stack, std::string_view pattern) {
  return std::ranges::any_of(stack.frames, [&](const Frame* frame) {
    return matches_name(module_name_of(*frame), pattern);
  });
}

bool matches_name(std::string_view name, std::string_view pattern) {
  return pattern.ends_with('*') ? name.starts_with(without_suffix(pattern, "*")) : name == pattern;
}

}  // namespace pfx
