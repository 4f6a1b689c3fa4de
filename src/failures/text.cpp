#include <fmt/core.h>

#include <csignal>

#include "pfx/base/error.hpp"
#include "pfx/failures/wording.hpp"
#include "pfx/formats/command_line.hpp"

namespace pfx {
namespace {

constexpr size_t command_width = 80;
constexpr size_t most_shown_frames = 12;

std::string call_text(const Failure& failure) {
  std::string text = failure.name;
  if (!failure.subject.empty()) text += " " + printable(failure.subject);
  if (!failure.destination.empty()) text += " -> " + printable(failure.destination);
  return text;
}

std::string with_command(const NamedProcess& process) {
  return fmt::format("{} ({})", process.pid,
                     process.command_line.empty()
                         ? printable(process.comm)
                         : brief_command(process.command_line, command_width));
}

// Follows the signal's name.
std::string origin_text(const SignalOrigin& origin) {
  const Sender& sender = origin.sender;
  switch (origin.kind) {
    case SignalOrigin::Kind::unknown:
      return "";
    case SignalOrigin::Kind::kernel:
      return origin.address ? fmt::format(" at address {:#x}", *origin.address)
                            : " from the kernel";
    case SignalOrigin::Kind::oom_killer:
      return " from the OOM killer";
    case SignalOrigin::Kind::seccomp:
      return " from a seccomp filter, for calling " + origin.refused_call;
    case SignalOrigin::Kind::itself:
      return ", which it raised itself";
    case SignalOrigin::Kind::process:
      break;
  }
  if (sender.pid == 0) return " from a process outside this pid namespace";
  return " from " + with_command(sender) +
         (sender.parent ? ", a child of " + with_command(*sender.parent) : "");
}

std::string headline_of(const Death& death) {
  std::string line = fmt::format("{} ({}) ", death.pid, printable(death.comm));
  if (death.signal() != 0) {
    const bool has_no_reader =
        death.signal() == SIGPIPE && death.origin.kind == SignalOrigin::Kind::kernel;
    line += fmt::format(
        "was killed by {}{}", signal_name(death.signal()),
        has_no_reader ? ", as it wrote to what nobody reads" : origin_text(death.origin));
    if (death.origin.was_raised_again) line += "; it caught the signal and raised it again";
    if (WCOREDUMP(death.status)) line += " (core dumped)";
  } else {
    const int status = WEXITSTATUS(death.status);
    line += fmt::format("exited with {}", status);
    if (death.origin.kind != SignalOrigin::Kind::unknown) {
      line += fmt::format(" after {}{}", signal_name(status - Death::status_after_signal),
                          origin_text(death.origin));
    }
  }
  return death.count > 1 ? fmt::format("{}; {} more ended alike", line, death.count - 1) : line;
}

void add_stack_lines(const FrameTable& frames, std::string_view stack,
                     std::vector<std::string>& lines) {
  std::string buffer;
  const std::vector<const Frame*> all = frames.frames_of(frames.folded(stack, buffer));
  size_t at = 0;
  for (size_t shown = 0; at < all.size() && shown < most_shown_frames; ++shown) {
    const size_t first = at;
    while (at < all.size() && all[at] == all[first]) ++at;
    for (const std::string& line : all[first]->shown_lines) lines.push_back("   > " + line);
    if (at - first > 1) lines.back() += fmt::format(" ({} times)", at - first);
  }
  if (at < all.size()) lines.push_back(fmt::format("   > ... {} more", all.size() - at));
}

}  // namespace

std::string name_of_error(int error) {
  const std::string_view name = errno_name(error);
  return name.empty() ? std::to_string(error) : std::string(name);
}

std::vector<std::string> cells_of(const Failure& failure) {
  return {
      std::to_string(failure.count), name_of_error(failure.error),
      fmt::format("{} ({}){}", failure.pid, printable(failure.comm), failure.is_shared ? "+" : ""),
      call_text(failure), printable(failure.cause)};
}

std::vector<std::string> lines_of(const Death& death, const FrameTable& frames) {
  std::vector<std::string> lines{headline_of(death)};
  if (death.last_failure) {
    lines.push_back(fmt::format("  last failure: {} {}", name_of_error(death.last_failure->error),
                                call_text(*death.last_failure)));
  }
  if (!death.last_line.empty()) lines.push_back("  last on stderr: " + printable(death.last_line));
  add_stack_lines(frames, death.origin.stack, lines);
  return lines;
}

}  // namespace pfx
