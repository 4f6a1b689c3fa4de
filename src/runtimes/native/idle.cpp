// Where the threads of C, C++ and the like wait for work. Any stack can be read this way.
#include <algorithm>

#include "pfx/runtimes/idleness.hpp"

namespace pfx {
namespace {

// An event loop that lies deeper is more likely one that a request runs to wait for its answer.
constexpr ptrdiff_t most_frames_of_event_loop = 12;
constexpr ptrdiff_t most_frames_of_library_thread = 3;

std::span<const Landmark> native_landmarks() {
  using enum Landmark::Sign;
  static constexpr Landmark table[] = {
      {"pthread_cond_*", "", blocks},
      {"__pthread_cond_*", "", blocks},
      {"std::condition_variable*", "", blocks},
      {"void std::condition_variable*", "", blocks},
      {"sem_*", "", blocks},
      {"__new_sem_wait*", "", blocks},
      // PostgreSQL waits for a row or a standby in the same loop as for a client.
      {"ProcSleep", "", runs_task},
      {"PortalRun", "", runs_task},
      {"CommitTransactionCommand", "", runs_task},
  };
  return table;
}

// In a static program, only their names tell the C library's frames.
bool is_named_as_library(std::string_view name) {
  for (const std::string_view pattern :
       {"__*", "_start", "pthread_*", "start_thread", "clone", "clone3", "syscall", "std::*",
        "void std::*", "core::*", "execute_native_thread_routine"}) {
    if (matches_name(name, pattern)) return true;
  }
  return false;
}

Origin origin_in_native(const Frame& frame) {
  const std::string_view path = frame.functions.back().module;
  const std::string_view name = module_name_of(frame);
  if (frame.flags & PFX_FRAME_RUNTIME || name.starts_with("libstdc++.so") ||
      name.starts_with("libc++.so") || is_named_as_library(function_of(frame))) {
    return Origin::runtime;
  }
  const bool is_installed = path.starts_with("/usr/lib") || path.starts_with("/lib");
  return is_installed && name.find(".so") != name.npos ? Origin::package : Origin::program;
}

// A client that has left a transaction open keeps its locks, and only the title says so.
bool holds_transaction(std::string_view title) {
  return title.starts_with("postgres: ") && title.find("idle in transaction") != title.npos;
}

}  // namespace

std::optional<WaitReading> read_native_wait(const WaitingStack& stack) {
  WaitReading reading =
      read_by_landmarks(stack, stack.frames, native_landmarks(), origin_in_native);
  const auto count = [&](Origin origin) {
    return std::ranges::count_if(
        stack.frames, [&](const Frame* frame) { return origin_in_native(*frame) == origin; });
  };
  // The frames that would tell are missing.
  const bool is_opaque = std::ranges::any_of(stack.frames, [](const Frame* frame) {
    return frame->flags & (PFX_FRAME_CUT | PFX_FRAME_INTERPRETER);
  });
  if (holds_transaction(stack.title)) {
    reading.idleness = Idleness::none;
    reading.concern = Concern::high;
  }
  if (is_opaque || reading.concern == Concern::high) return reading;

  const ptrdiff_t own = count(Origin::program), depth = own + count(Origin::package);
  const bool dispatches =
      stack.kind == WaitKind::epoll ? !stack.watches_one_connection : stack.watches_only_events;
  if (dispatches && depth <= most_frames_of_event_loop) {
    reading.idleness = Idleness::event_loop;
  }
  if (has_function(stack, "pthread_cond_*") && own == 0 && depth != 0 &&
      depth <= most_frames_of_library_thread) {
    reading.idleness = Idleness::runtime;
    reading.needs_company = false;
  }
  return reading;
}

}  // namespace pfx
