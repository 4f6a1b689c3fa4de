// Tells a thread that merely waits for work from one that may be stuck.
//
// It goes by what a recording holds, and by nothing else. A thread that is wrongly called idle is
// hidden from the user, so whatever is in doubt is not idle.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "pfx/symbols/frame_table.hpp"

namespace pfx {

enum class Idleness : uint8_t {
  none,
  pool,
  accept,
  event_loop,
  keep_alive,  // on an open connection, for its next request
  signal,
  supervisor,  // for its threads or its children to end
  runtime,     // a helper of a runtime or a library
};

std::string_view name_of(Idleness idleness);  // as JSON has it

// What the call of a thread waits for.
enum class WaitKind : uint8_t {
  unknown,  // as of a goroutine, or a call that was restarted
  futex,
  poll,
  epoll,
  accept,
  read,
  sleep,
  signal,
  end,    // of a thread or a child
  other,  // such as a write or a file's lock, which no idle thread waits in
};

// A wait for a child or a thread is not told from its call alone.
WaitKind wait_kind_of(const CallMeaning& meaning);

// A waiting thread, or a fiber.
struct WaitingStack {
  std::vector<const Frame*> frames;  // innermost first, and not folded
  WaitKind kind = WaitKind::unknown;
  bool is_main_thread = false;
  bool watches_listener = false;
  bool watches_one_connection = false;  // and nothing else
  bool watches_only_events = false;     // such as an eventfd or a timer
  std::string_view title;               // of its process
  std::string_view wait_reason;         // only a fiber has one
};

// How well a wait that is not idle would explain a hang.
enum class Concern : uint8_t { low, usual, high };

// Whose code a frame is in.
enum class Origin : uint8_t { program, package, runtime };

struct WaitReading {
  Idleness idleness = Idleness::none;
  // It looks like a pool's, but is one only if another thread of the process has the same stack.
  bool needs_company = false;
  std::string_view interpreter_lock;  // such as "the GIL", if it only waits for its turn to run
  Concern concern = Concern::usual;
  const Frame* place = nullptr;     // the innermost of those that are most the program's own
  Origin origin = Origin::runtime;  // of the place
};

WaitReading read_wait(const WaitingStack& stack);

// The rest is for the languages.

Origin origin_by_flags(const Frame& frame);

// A function that tells something about a stack.
struct Landmark {
  enum Sign : uint8_t {
    idles,      // a thread that waits in it, through nothing but the runtime, is idle
    runs_task,  // what it calls is done for a request
    forks,      // the frames outside it are the parent's
    blocks,     // the program may have made a pool of it, as of a queue or a condition
  };

  // Each name is whole, or ends with a "*" that stands for any rest.
  std::string_view function;
  std::string_view file;  // how its path ends
  Sign sign = idles;
  Idleness idleness = Idleness::none;
  std::string_view callee;  // if given, it counts only while it calls this
};

// The rules that all languages share, applied to the stack's frames of one of them.
WaitReading read_by_landmarks(const WaitingStack& stack, std::span<const Frame* const> frames,
                              std::span<const Landmark> landmarks,
                              Origin (*origin_of)(const Frame&));

// The row of a language in languages.cpp has one of these. It returns nothing for another's stack.
using WaitReader = std::optional<WaitReading> (*)(const WaitingStack& stack);

inline std::string_view function_of(const Frame& frame) { return frame.functions.back().function; }
std::string_view module_name_of(const Frame& frame);
std::vector<const Frame*> frames_in(const WaitingStack& stack, std::string_view language);
bool has_function(const WaitingStack& stack, std::string_view pattern);
bool has_module(const WaitingStack& stack, std::string_view pattern);
bool matches_name(std::string_view name, std::string_view pattern);

}  // namespace pfx
