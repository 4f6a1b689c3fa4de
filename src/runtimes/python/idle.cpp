// Where Python's threads wait for work.
#include <algorithm>

#include "pfx/base/words.hpp"
#include "pfx/runtimes/idleness.hpp"

namespace pfx {
namespace {

std::span<const Landmark> python_landmarks() {
  using enum Landmark::Sign;
  using enum Idleness;
  static constexpr Landmark table[] = {
      {"_worker", "/concurrent/futures/thread.py", idles, pool},
      {"run", "/concurrent/futures/thread.py", runs_task},
      {"_process_worker", "/concurrent/futures/process.py", idles, pool, "get"},
      {"_process_worker", "/concurrent/futures/process.py", runs_task},
      {"wait_result_broken_or_wakeup", "/concurrent/futures/process.py", idles, runtime},
      {"worker", "/multiprocessing/pool.py", idles, pool, "get"},
      {"worker", "/multiprocessing/pool.py", runs_task},
      {"_handle_tasks", "/multiprocessing/pool.py", idles, runtime},
      {"_handle_results", "/multiprocessing/pool.py", idles, runtime},
      {"_handle_workers", "/multiprocessing/pool.py", idles, runtime},
      {"_feed", "/multiprocessing/queues.py", idles, runtime},
      {"main", "/multiprocessing/resource_tracker.py", idles, runtime},
      {"main", "/multiprocessing/forkserver.py", idles, runtime},
      {"_bootstrap", "/multiprocessing/process.py", forks},
      {"_run_once", "/asyncio/base_events.py", idles, event_loop},
      {"run", "/asyncio/runners.py", idles, event_loop},  // a loop in native code, such as uvloop
      {"_run", "/asyncio/events.py", runs_task},
      {"_do_waitpid", "/asyncio/unix_events.py", idles, runtime},
      {"serve_forever", "/socketserver.py", idles, accept},
      {"finish_request", "/socketserver.py", runs_task},
      {"handle_one_request", "/http/server.py", idles, keep_alive, "readinto"},
      {"dequeue", "/logging/handlers.py", idles, runtime},
      {"_shutdown", "/threading.py", idles, supervisor},
      {"wait*", "/threading.py", blocks},
      {"get", "/queue.py", blocks},
      {"get", "/multiprocessing/queues.py", blocks},

      {"sleep", "/gunicorn/arbiter.py", idles, supervisor},
      {"wait_for_signals", "/gunicorn/arbiter.py", idles, supervisor},
      {"spawn_worker", "/gunicorn/arbiter.py", forks},
      {"wait", "/gunicorn/workers/sync.py", idles, accept},
      {"handle_request", "/gunicorn/workers/sync.py", runs_task},
      {"run", "/gunicorn/workers/gthread.py", idles, event_loop},
      {"handle_request", "/gunicorn/workers/base_async.py", runs_task},
      {"run", "/gevent/hub.py", idles, event_loop},
      {"doPoll", "/twisted/internet/epollreactor.py", idles, event_loop},
      {"run", "/anyio/_backends/_asyncio.py", idles, pool, "get"},
      {"handler_thread", "/waitress/task.py", idles, pool},
      {"service", "/waitress/task.py", runs_task},
      {"wsgi_app", "/flask/app.py", runs_task},
      {"get_response", "/django/core/handlers/base.py", runs_task},
  };
  return table;
}

// What a package installs in `bin` only calls that package.
Origin origin_in_python(const Frame& frame) {
  const std::string_view file = frame.functions.back().file;
  const bool is_launcher = function_of(frame) == "<module>" && !file.ends_with(".py") &&
                           without_suffix(file, file_name(file)).ends_with("/bin/");
  return is_launcher ? Origin::package : origin_by_flags(frame);
}

// Python's own locks are semaphores. Only the GIL has a condition variable.
bool awaits_gil(const WaitingStack& stack) {
  const auto caller = std::ranges::find_if(stack.frames, [](const Frame* frame) {
    return frame->flags & PFX_FRAME_LANGUAGE || !(frame->flags & PFX_FRAME_RUNTIME);
  });
  return caller != stack.frames.end() && (*caller)->flags & PFX_FRAME_INTERPRETER &&
         std::any_of(stack.frames.begin(), caller, [](const Frame* frame) {
           return function_of(*frame).find("pthread_cond_") != std::string_view::npos;
         });
}

bool joins_thread(std::span<const Frame* const> frames) {
  return std::ranges::any_of(frames.first(std::min<size_t>(frames.size(), 2)),
                             [](const Frame* frame) {
                               return function_of(*frame) == "join" &&
                                      frame->functions.back().file.ends_with("/threading.py");
                             });
}

}  // namespace

std::optional<WaitReading> read_python_wait(const WaitingStack& stack) {
  const std::vector<const Frame*> frames = frames_in(stack, "python");
  if (frames.empty()) return std::nullopt;
  WaitingStack seen = stack;
  if (joins_thread(frames)) seen.kind = WaitKind::end;
  WaitReading reading = read_by_landmarks(seen, frames, python_landmarks(), origin_in_python);
  if (awaits_gil(stack))
    return WaitReading{
        .interpreter_lock = "the GIL", .place = reading.place, .origin = reading.origin};
  // A lock has no frame of its own, as a condition or a queue has.
  if (seen.kind == WaitKind::futex && frames.front() == reading.place &&
      reading.idleness == Idleness::none) {
    reading.concern = Concern::high;
  }
  return reading;
}

}  // namespace pfx
