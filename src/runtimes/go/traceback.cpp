#include "pfx/runtimes/go/traceback.hpp"

#include <elf.h>

#include <algorithm>

namespace pfx {
namespace {

constexpr size_t max_go_frames = 1024;
constexpr size_t max_go_sites = 1 << 17;
constexpr std::string_view go_runtime_prefix = "runtime.";

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

// Whether runtime.Stack hides it: all of package runtime but its exported functions and methods,
// and those that call finalizers.
bool is_internal_go_function(std::string_view name) {
  if (name.find('.') == std::string_view::npos) return true;
  if (!name.starts_with(go_runtime_prefix)) return false;
  name.remove_prefix(go_runtime_prefix.size());
  if (is_one_of(name, {"runFinalizers", "runCleanups"})) return false;
  const auto is_exported = [](std::string_view word) {
    return !word.empty() && word[0] >= 'A' && word[0] <= 'Z';
  };
  return !is_exported(name.substr(name.starts_with("(*") ? 2 : 0)) ||
         !is_exported(name.substr(name.rfind('.') + 1));
}

// The shapes that a generic function was compiled for are left out.
std::string shown_go_name(std::string_view name) {
  if (name == "runtime.gopanic") return "panic";
  const size_t open = name.find('['), close = name.rfind(']');
  if (close == std::string_view::npos || open > close) return std::string(name);
  return std::string(name.substr(0, open)).append("[...]").append(name.substr(close + 1));
}

}  // namespace

GoTraceback::GoTraceback(const RuntimeHost& host, uint8_t wrapper_kind)
    : host_(host),
      table_(host.file.module->go_table()),
      packages_(*host.file.module),
      wrapper_kind_(wrapper_kind),
      has_link_register_(host.file.module->file().machine() == EM_AARCH64) {}

GoTraceback::Site& GoTraceback::site_at(uint64_t pc, bool is_after_call) {
  const auto [place, is_new] = sites_.try_emplace(pc * 2 + is_after_call);
  Site& site = place->second;
  if (!is_new) return site;
  const uint64_t address = pc - host_.load_bias;
  const std::optional<GoTable::Function> function = table_.function_at(address);
  if (!function) return site;
  site.rule = table_.rule(address);
  // A goroutine that has yet to start is at its function's first instruction.
  const bool steps_back = is_after_call && address != function->address;
  for (const GoTable::Level& level : table_.levels(steps_back ? address - 1 : address)) {
    if (!site.levels.empty()) site.levels.back().frame.flags |= PFX_FRAME_INLINED;
    const std::string_view name = level.function;
    site.levels.push_back(
        {.frame = {"go", name, level.file, level.line, packages_.flags_of(level)},
         .is_wrapper = level.kind == wrapper_kind_,
         .is_internal = is_internal_go_function(name),
         .is_in_runtime = name.starts_with(go_runtime_prefix),
         .panics = is_one_of(name, {"runtime.gopanic", "runtime.sigpanic", "runtime.panicwrap"})});
    site.is_injected =
        is_one_of(name, {"runtime.sigpanic", "runtime.asyncPreempt", "runtime.debugCallV2"});
    // It makes its frame look as if the Go code that called C had called it.
    if (site.rule && name == "runtime.cgocallback") site.rule->switches_stacks = false;
  }
  return site;
}

GoTraceback::End GoTraceback::collect_sites(const GoContext& context, Bytes copy) {
  constexpr uint64_t return_address_bytes = 8, injected_frame_bytes = 16;
  const auto word_at = [&](uint64_t address) {
    const Bytes rest = bytes_after(copy, address - context.sp);
    return rest.size() >= sizeof address ? load<uint64_t>(rest) : host_.memory.pointer(address);
  };
  uint64_t pc = context.pc, sp = context.sp, link = context.lr;
  for (bool is_after_call = true; path_.size() < max_go_frames;) {
    Site& site = site_at(pc, is_after_call);
    if (!site.rule || site.levels.empty()) return End::unreadable;
    path_.push_back(&site);
    const GoRule& rule = *site.rule;
    if (rule.is_outermost) return sp == context.outermost_sp ? End::whole : End::inconsistent;
    if (rule.switches_stacks && !(context.is_in_syscall && path_.size() == 1)) {
      return End::unreadable;
    }
    if (sp >= context.outermost_sp) return End::inconsistent;
    if (has_link_register_) {
      pc = rule.frame_bytes == 0 ? link : word_at(sp);
      sp += rule.frame_bytes;
      // The signal handler has stored the register in a small frame of its own.
      link = site.is_injected ? word_at(sp) : 0;
      if (site.is_injected) sp += injected_frame_bytes;
    } else {
      pc = word_at(sp + rule.frame_bytes);
      sp += rule.frame_bytes + return_address_bytes;
    }
    is_after_call = !site.is_injected;
  }
  return End::too_deep;
}

uint32_t GoTraceback::id_of(Level& level) {
  if (level.id) return *level.id;
  const std::string name = shown_go_name(level.frame.function);
  LanguageFrame shown = level.frame;
  shown.function = name;
  return level.id.emplace(host_.frames.in_language(shown));
}

void GoTraceback::add_frames(GoStack& stack, bool shows_all) {
  bool callee_panics = false;
  for (Site* const site : path_) {
    for (Level& level : site->levels) {
      // A wrapper that panics is where the fault lies, and a panic explains the deferred calls.
      const bool is_hidden = level.is_internal || (level.is_wrapper && !callee_panics);
      const bool runs_deferred_calls =
          level.panics && !stack.frames.empty() && level.frame.function == "runtime.gopanic";
      callee_panics = level.panics;
      if (is_hidden && !runs_deferred_calls && !shows_all) continue;
      if (stack.frames.size() > max_go_frames) return;
      stack.frames.push_back(id_of(level));
      stack.leaves_runtime |= !is_hidden && !level.is_in_runtime;
    }
  }
}

GoStack GoTraceback::walk(const GoContext& context, Bytes copy) {
  if (sites_.size() > max_go_sites) sites_.clear();
  path_.clear();
  const End end = collect_sites(context, copy);
  if (end == End::inconsistent) return unknown_stack();
  GoStack stack;
  stack.frames.reserve(path_.size());
  add_frames(stack, false);
  if (stack.frames.empty()) add_frames(stack, true);
  if (end == End::too_deep || stack.frames.size() > max_go_frames) {
    stack.frames.resize(std::min(stack.frames.size(), max_go_frames));
    stack.frames.push_back(host_.frames.cut("too many frames"));
  } else if (end == End::unreadable) {
    stack.frames.push_back(unknown_frames());
  }
  return stack;
}

std::optional<uint32_t> GoTraceback::creator(uint64_t pc) {
  if (sites_.size() > max_go_sites) sites_.clear();
  Site& site = site_at(pc, true);
  if (site.levels.empty()) return std::nullopt;
  Level& level = site.levels.front();
  return level.is_internal || level.is_wrapper ? std::nullopt : std::optional(id_of(level));
}

// The three exceptions run main.main, an iterator, and calls from threads that C has started.
bool GoTraceback::is_runtimes_entry(uint64_t pc) {
  const std::vector<Level>& levels = site_at(pc, false).levels;
  return !levels.empty() && levels.back().is_in_runtime &&
         !is_one_of(levels.back().frame.function,
                    {"runtime.main", "runtime.corostart", "runtime.goexit"});
}

}  // namespace pfx
