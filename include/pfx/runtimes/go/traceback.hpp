#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "pfx/runtimes/go/packages.hpp"
#include "pfx/symbols/runtime.hpp"

namespace pfx {

// Where a goroutine that is not running Go code has left off.
struct GoContext {
  bool operator==(const GoContext&) const = default;

  uint64_t pc = 0;
  uint64_t sp = 0;
  uint64_t lr = 0;            // on arm64, if it has not been stored yet
  uint64_t outermost_sp = 0;  // where a whole walk ends
  bool is_in_syscall = false;
};

struct GoStack {
  auto operator<=>(const GoStack&) const = default;  // NOLINT(modernize-use-nullptr)

  std::vector<uint32_t> frames;  // innermost first; the last may stand for unknown ones
  bool leaves_runtime = false;   // some are of another package
};

// Walks goroutines' stacks, and shows the frames that runtime.Stack shows. The host's module must
// outlive it.
class GoTraceback {
 public:
  GoTraceback(const RuntimeHost& host, uint8_t wrapper_kind);

  // `copy` begins at the stack pointer, and whatever it lacks is read from the process. The caller
  // must confirm that the goroutine has held still.
  GoStack walk(const GoContext& context, Bytes copy);
  GoStack unknown_stack() { return {{unknown_frames()}}; }
  // The `go` statement with this return address, unless it is the runtime's own.
  std::optional<uint32_t> creator(uint64_t pc);
  // Whether the runtime starts goroutines here for work of its own.
  bool is_runtimes_entry(uint64_t pc);

 private:
  // A function at a site.
  struct Level {
    LanguageFrame frame;
    std::optional<uint32_t> id;  // once it has been shown
    bool is_wrapper = false;     // made by the compiler
    bool is_internal = false;    // so runtime.Stack hides it
    bool is_in_runtime = false;
    bool panics = false;
  };
  // What is known of one instruction.
  struct Site {
    std::optional<GoRule> rule;
    std::vector<Level> levels;  // empty if it is not Go code
    bool is_injected = false;   // called by a signal handler, so its caller made no call
  };
  enum class End { whole, too_deep, unreadable, inconsistent };

  Site& site_at(uint64_t pc, bool is_after_call);
  End collect_sites(const GoContext& context, Bytes copy);
  void add_frames(GoStack& stack, bool shows_all);
  uint32_t id_of(Level& level);
  uint32_t unknown_frames() { return host_.frames.in_language({.language = "go"}); }

  const RuntimeHost& host_;
  const GoTable& table_;
  GoPackages packages_;
  uint8_t wrapper_kind_;
  bool has_link_register_;
  std::unordered_map<uint64_t, Site> sites_;
  std::vector<Site*> path_;  // of the latest walk
};

}  // namespace pfx
