// Where goroutines, and the threads that run them, wait for work.
#include <algorithm>

#include "pfx/runtimes/idleness.hpp"

namespace pfx {
namespace {

std::span<const Landmark> go_landmarks() {
  using enum Landmark::Sign;
  using enum Idleness;
  static constexpr Landmark table[] = {
      {"internal/poll.(*FD).Accept", "", idles, accept},
      {"net/http.(*conn).readRequest", "", idles, keep_alive},
      {"net/http.(*conn).serve", "", idles, keep_alive, "bufio.(*Reader).Peek"},
      {"net/http.(*conn).serve", "", runs_task},
      {"net/http.(*connReader).backgroundRead", "", idles, runtime},
      {"net/http.(*persistConn).readLoop", "", idles, runtime},
      {"net/http.(*persistConn).writeLoop", "", idles, runtime, "runtime.*"},
      {"net/http.(*http2serverConn).serve", "", idles, keep_alive},
      {"net/http.(*http2serverConn).readFrames", "", idles, keep_alive},
      {"net/http.(*http2serverConn).runHandler", "", runs_task},
      {"net/http.(*http2ClientConn).readLoop", "", idles, runtime},
      {"database/sql.(*DB).connectionOpener", "", idles, runtime, "runtime.*"},
      {"database/sql.(*DB).connectionCleaner", "", idles, runtime, "runtime.*"},
      {"os/signal.signal_recv", "", idles, signal},
      {"google.golang.org/grpc.(*Server).handleStream", "", runs_task},
  };
  return table;
}

// The frames of a thread are native ones, so their names must tell. A module's path need not have a
// dot, which is why the standard library's folders are listed.
Origin origin_in_go(const Frame& frame) {
  static constexpr std::string_view standard[] = {
      "bufio",   "bytes",    "compress", "context", "crypto", "database", "encoding",
      "fmt",     "internal", "io",       "log",     "net",    "os",       "reflect",
      "runtime", "sync",     "syscall",  "time",    "vendor"};
  if (frame.flags & (PFX_FRAME_LANGUAGE | PFX_FRAME_RUNTIME)) return origin_by_flags(frame);
  const std::string_view name = function_of(frame);
  const std::string_view first = name.substr(0, name.find_first_of("./"));
  if (std::ranges::count(standard, first) != 0) return Origin::runtime;
  return first == "main" ? Origin::program : Origin::package;
}

bool is_in_go_runtime(const Frame* frame) { return function_of(*frame).starts_with("runtime."); }

// The scheduler makes its calls itself, and a goroutine makes them through the package `syscall`.
bool is_scheduler(const WaitingStack& stack) {
  const auto caller = std::ranges::find_if(stack.frames, [](const Frame* frame) {
    const std::string_view name = function_of(*frame);
    return !name.starts_with("runtime/internal/") && !name.starts_with("internal/runtime/");
  });
  return stack.kind != WaitKind::other && caller != stack.frames.end() && is_in_go_runtime(*caller);
}

Concern concern_of_goroutine(const WaitingStack& stack, const WaitReading& reading) {
  const std::string_view reason = stack.wait_reason;
  if (has_function(stack, "sync.(*Mutex).*") || has_function(stack, "sync.(*RWMutex).*"))
    return Concern::high;
  if (reason == "sleep" || reason == "running" || reason == "runnable") {
    return reading.concern == Concern::high ? Concern::usual : Concern::low;
  }
  return reading.concern;
}

}  // namespace

std::optional<WaitReading> read_go_wait(const WaitingStack& stack) {
  const bool is_goroutine = !stack.wait_reason.empty();
  if (!is_goroutine && std::ranges::none_of(stack.frames, is_in_go_runtime)) return std::nullopt;
  if (!is_goroutine && is_scheduler(stack)) return WaitReading{Idleness::runtime};
  WaitReading reading = read_by_landmarks(stack, stack.frames, go_landmarks(), origin_in_go);
  if (!is_goroutine) return reading;
  reading.concern = concern_of_goroutine(stack, reading);
  if (reading.concern == Concern::high) reading.idleness = Idleness::none;
  return reading;
}

}  // namespace pfx
