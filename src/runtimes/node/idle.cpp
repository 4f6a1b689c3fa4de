// Where Node's threads wait for work. Its frames are native ones, named by a perf map if at all.
#include <algorithm>

#include "pfx/runtimes/idleness.hpp"

namespace pfx {
namespace {

std::span<const Landmark> node_landmarks() {
  using enum Landmark::Sign;
  using enum Idleness;
  static constexpr Landmark table[] = {
      {"uv_run", "", idles, event_loop},
      {"Builtins_*", "", runs_task},
      {"v8::Function::Call*", "", runs_task},
      {"node::SyncProcessRunner::*", "", runs_task},
  };
  return table;
}

Origin origin_in_node(const Frame& frame) {
  const std::string_view name = function_of(frame);
  const auto has = [&](std::string_view part) { return name.find(part) != name.npos; };
  if (module_name_of(frame).ends_with(".node") || has("/node_modules/")) return Origin::package;
  const bool is_script = module_name_of(frame) == "[jit]" && has("/") && !has(" node:");
  return is_script ? Origin::program : Origin::runtime;
}

}  // namespace

std::optional<WaitReading> read_node_wait(const WaitingStack& stack) {
  if (!has_module(stack, "node") && !has_module(stack, "libnode.so*")) return std::nullopt;
  const bool runs_script = has_module(stack, "[jit]") || has_function(stack, "Builtins_*");
  // The helpers of V8, libuv and the inspector.
  if (!runs_script && !stack.is_main_thread &&
      (has_function(stack, "uv_cond_wait") || has_function(stack, "uv_sem_wait"))) {
    return WaitReading{Idleness::runtime};
  }
  WaitReading reading = read_by_landmarks(stack, stack.frames, node_landmarks(), origin_in_node);
  if (reading.place && origin_in_node(*reading.place) == Origin::runtime) {
    const auto named = std::ranges::find_if(stack.frames, [](const Frame* frame) {
      return function_of(*frame).starts_with("node::") || function_of(*frame).starts_with("v8::");
    });
    reading.place = named != stack.frames.end() ? *named : nullptr;
  }
  return reading;
}

}  // namespace pfx
