#include "pfx/session/recorded_options.hpp"

#include <fmt/core.h>

#include <charconv>
#include <set>

#include "pfx/cli/values.hpp"
#include "pfx/session/needs.hpp"

namespace pfx {
namespace {

using store::Properties;
using SyscallTest = std::function<bool(Abi, const Syscall&)>;

constexpr std::array<std::pair<std::string_view, bool Statuses::*>, 5> status_names{{
    {"successful", &Statuses::successful},
    {"failed", &Statuses::failed},
    {"unfinished", &Statuses::unfinished},
    {"unavailable", &Statuses::unavailable},
    {"detached", &Statuses::detached},
}};

// Visits each syscall that a host can run, with the suffix that names its ABI in a set.
void for_each_syscall(Abi host,
                      const std::function<void(Abi, const Syscall&, std::string_view)>& visit) {
  for (const auto& [gate, suffix] :
       {std::pair{PFX_GATE_NATIVE, "@64"}, {PFX_GATE_COMPAT, "@32"}, {PFX_GATE_X32, "@x32"}}) {
    const std::optional<Abi> abi = abi_of_call(elf_machine(host), gate);
    if (!abi) continue;
    for (const Syscall& syscall : syscalls_of(*abi)) visit(*abi, syscall, suffix);
  }
}

SyscallTest membership(const SyscallSet& set) {
  return
      [set](Abi abi, const Syscall& call) { return set.contains(abi, call.number, call.subcall); };
}

CallStyle style_of(const DecodeOptions& decode, Abi abi, const Syscall& syscall) {
  return decode.style_of ? decode.style_of(abi, syscall) : CallStyle{};
}

// By name, since a later release may have other classes and tables.
std::string syscalls_text(const SyscallTest& test) {
  std::string members;
  std::string others;
  for_each_syscall(host_abi(), [&](Abi abi, const Syscall& syscall, std::string_view suffix) {
    std::string& list = test(abi, syscall) ? members : others;
    list += fmt::format("{}?{}{}", list.empty() ? "" : ",", syscall.name(), suffix);
  });
  if (others.empty()) return "all";
  if (members.empty()) return "none";
  return members.size() <= others.size() ? members : "!" + others;
}

std::string numbers_text(const NumberSet& set) {
  std::string text = set.inverted ? "!" : "";
  for (const int number : set.listed) text += fmt::format("{},", number);
  if (text.ends_with(',')) text.pop_back();
  return text;
}

std::string descriptors_text(const std::optional<NumberSet>& set) {
  if (!set) return "!";
  return set->is_everything() ? "all" : numbers_text(*set);
}

std::string statuses_text(const Statuses& statuses) {
  std::vector<std::string_view> names;
  for (const auto& [name, member] : status_names) {
    if (statuses.*member) names.push_back(name);
  }
  return join(names, ",");
}

// The properties of a recording, as values. Each throws BadValue at one that is malformed.
class Recorded {
 public:
  explicit Recorded(const Properties& properties) : properties_(properties) {}

  std::string_view text(std::string_view key, std::string_view absent) const {
    constexpr size_t longest = 256 << 10;
    const auto found = properties_.find(key);
    if (found == properties_.end()) return absent;
    if (found->second.size() > longest) throw BadValue(fmt::format("{} is too long", key));
    return found->second;
  }
  uint64_t number(std::string_view key) const {
    return parse_number(text(key, "0"), 0, UINT64_MAX);
  }
  SyscallSet syscalls(std::string_view key, std::string_view absent) const {
    return SyscallSet::parse(text(key, absent), "the recording");
  }
  NumberSet numbers(std::string_view key) const {
    std::string_view list = text(key, "!");
    NumberSet set{.inverted = list.starts_with('!')};
    for (const std::string_view term : split(list, "!,")) {
      set.listed.push_back(static_cast<int>(parse_number(term, 0, INT32_MAX)));
    }
    std::ranges::sort(set.listed);
    return set;
  }
  std::optional<NumberSet> descriptors() const {
    const std::string_view list = text("trace_fds", "!");
    if (list == "!") return std::nullopt;
    return list == "all" ? NumberSet::everything() : numbers("trace_fds");
  }
  Statuses statuses() const {
    const std::string every = statuses_text({});
    const std::vector<std::string_view> names = split(text("status", every));
    Statuses statuses;
    for (const auto& [name, member] : status_names)
      statuses.*member = std::ranges::count(names, name);
    return statuses;
  }
  std::vector<std::string> paths() const {
    std::vector<std::string> paths;
    while (properties_.contains(fmt::format("path.{}", paths.size()))) {
      paths.emplace_back(text(fmt::format("path.{}", paths.size()), ""));
    }
    return paths;
  }
  Abi host() const {
    if (const auto abi = abi_named(text("host", ""))) return *abi;
    throw BadValue("its host is of an unknown kind");
  }

 private:
  const Properties& properties_;
};

Error not_captured(std::string_view option, std::string_view what) {
  return Error{fmt::format("{} needs {}, which the recording lacks; record again with {}", option,
                           what, option)};
}

struct SyscallCount {
  std::set<std::string_view> names;
  size_t calls = 0;  // namesakes in each ABI count apart

  // "close, openat and 12 more"
  std::string text() const {
    constexpr size_t most = 4;
    std::vector<std::string_view> first(names.begin(), names.end());
    first.resize(std::min(first.size(), most));
    return join(first, ", ") +
           (names.size() > most ? fmt::format(" and {} more", names.size() - most) : "");
  }
};

SyscallCount count_syscalls(Abi host, const SyscallTest& test) {
  SyscallCount count;
  for_each_syscall(host, [&](Abi abi, const Syscall& syscall, std::string_view) {
    if (!test(abi, syscall)) return;
    count.names.insert(syscall.name());
    ++count.calls;
  });
  return count;
}

void fit_syscalls(SyscallSet& wanted, const Recorded& recorded) {
  const SyscallSet held = recorded.syscalls("trace", "all");
  if (wanted.is_everything()) {
    wanted = held;
    return;
  }
  const auto count = [&, wants = membership(wanted), holds = membership(held)](bool in_wanted,
                                                                               bool in_held) {
    return count_syscalls(recorded.host(), [&](Abi abi, const Syscall& syscall) {
      return wants(abi, syscall) == in_wanted && holds(abi, syscall) == in_held;
    });
  };
  const SyscallCount missing = count(true, false);
  const size_t shown = count(true, true).calls;
  // -e '!read' asks for the rest of the recording, not for every other syscall.
  const bool is_exclusion =
      missing.calls + shown > count(false, true).calls + count(false, false).calls;
  if (missing.calls == 0 || (is_exclusion && shown != 0)) return;
  throw Error(fmt::format(
      "-e trace= asks for {}, which the recording left out; narrow the set, or record again",
      missing.text()));
}

void fit_results(FilterConfig& filter, const Recorded& recorded) {
  const Statuses statuses = recorded.statuses();
  if (filter.statuses == Statuses{}) filter.statuses = statuses;
  for (const auto& [name, member] : status_names) {
    if (!(filter.statuses.*member) || statuses.*member) continue;
    const std::string option = name == "successful"            ? "-z"
                               : name != "failed"              ? fmt::format("-e status={}", name)
                               : filter.errors.is_everything() ? "-Z"
                                                               : "--errno";
    throw not_captured(option, fmt::format("the {} calls", name));
  }

  const NumberSet errors = recorded.numbers("errno");
  if (filter.errors.is_everything()) filter.errors = errors;
  for (const int error : filter.errors.listed) {
    if (filter.errors.inverted || errors.contains(error)) continue;
    throw not_captured("--errno", fmt::format("the calls that failed with {}", errno_name(error)));
  }

  const uint64_t slower_than_ns = recorded.number("slower_than_ns");
  if (filter.slower_than_ns == 0) filter.slower_than_ns = slower_than_ns;
  if (filter.slower_than_ns < slower_than_ns) {
    throw not_captured("--slower-than",
                       fmt::format("the calls that took less than {} ns", slower_than_ns));
  }
}

void fit_signals(NumberSet& wanted, const Recorded& recorded) {
  const NumberSet held = recorded.numbers("signal");
  if (wanted.is_everything()) wanted = held;
  int missing = 0;
  bool shows_any = false;
  for (int number = last_signal; number > 0; --number) {
    if (!wanted.contains(number)) continue;
    shows_any |= held.contains(number);
    if (!held.contains(number)) missing = number;
  }
  // As with syscalls, a negation asks for the rest of the recording.
  if (missing == 0 || (wanted.inverted && shows_any)) return;
  throw Error(fmt::format(
      "-e signal= asks for {}, which the recording left out; narrow the set, or record again",
      signal_name(missing)));
}

// These are applied after the recording is made, so a replay may choose others.
void inherit_late_filters(Config& config, const Recorded& recorded) {
  FilterConfig& filter = config.filter;
  if (!filter.reads_arguments()) {
    filter.paths = recorded.paths();
    filter.descriptors = recorded.descriptors();
  }
  uint64_t& limit = config.stop.syscall_limit;
  if (limit == 0) limit = recorded.number("syscall_limit");
}

void fit_styles(Config& config, const Recorded& recorded) {
  const SyscallTest shown = membership(config.filter.syscalls);
  const SyscallTest in_full = membership(recorded.syscalls("unabbreviated", "none"));
  const SyscallCount abbreviated =
      count_syscalls(recorded.host(), [&](Abi abi, const Syscall& call) {
        return shown(abi, call) && !style_of(config.decode, abi, call).abbreviate &&
               !in_full(abi, call);
      });
  if (abbreviated.calls != 0) throw not_captured("-v", "structs and environments in full");

  config.decode.style_of = [wanted = config.decode,
                            raw = membership(recorded.syscalls("raw", "none")),
                            dereferenced = membership(recorded.syscalls("verbose", "all"))](
                               Abi abi, const Syscall& syscall) {
    CallStyle style = style_of(wanted, abi, syscall);
    style.raw |= raw(abi, syscall);
    style.dereference &= dereferenced(abi, syscall);
    return style;
  };
}

void fit_string_limit(Config& config, const Recorded& recorded) {
  const uint64_t held = recorded.number("string_limit");
  uint32_t& wanted = config.decode.string_limit;
  if (!config.string_limit_given) wanted = std::min<uint64_t>(held, wanted);
  if (wanted <= held) return;
  throw Error(fmt::format(
      "-s {0} needs more than the {1} bytes of each buffer that the recording holds; use -s {1}, "
      "or record again with -s {0}",
      wanted, held));
}

void require_captures(const Config& config, const Recorded& recorded) {
  const CaptureOptions needed = options_for_every_call(config);
  const auto require = [&](bool wanted, std::string_view key, std::string_view option,
                           std::string_view what) {
    if (wanted && recorded.number(key) == 0) throw not_captured(option, what);
  };
  const std::string_view paths = "the paths of descriptors";
  require(true, "calls", "--record", "single calls");
  require(config.text.descriptors.any(), "descriptors", "-y", paths);
  require(!config.filter.paths.empty(), "descriptors", "-P", paths);
  require(config.summary.needs_descriptors(), "descriptors", "--summary-by file", paths);
  require(config.code.source, "source_lines", "-kk", "source lines");
  require(config.code.symbols, "symbols", "--symbols", "the names of addresses");
  require(config.code.annotate, "listings", "--annotate", "the code of the call sites");
  // After the options that imply it, for which -k alone would be no remedy.
  require(needed.stack_bytes != 0, "stack_bytes", "-k", "stacks");
  require(config.text.instruction_pointer, "registers", "-i", "instruction pointers");
  require(needed.dump_reads, "read_data", "-e read=", "all the data that was read");
  require(needed.dump_writes, "written_data", "-e write=", "all the data that was written");
}

}  // namespace

Properties describe_recording(const Config& config) {
  const CaptureOptions captured = options_for_every_call(config);
  const auto flag = [](bool value) { return value ? "1" : "0"; };
  const auto styled = [&](bool CallStyle::*member, bool value) {
    return syscalls_text([&](Abi abi, const Syscall& syscall) {
      return style_of(config.decode, abi, syscall).*member == value;
    });
  };
  const FilterConfig& filter = config.filter;
  Properties properties{
      {"host", std::string(abi_name(host_abi()))},
      {"calls", "1"},
      {"launched", flag(!config.target.command.empty())},
      {"string_limit", std::to_string(captured.string_limit)},
      {"raw", styled(&CallStyle::raw, true)},
      {"verbose", styled(&CallStyle::dereference, true)},
      {"unabbreviated", styled(&CallStyle::abbreviate, false)},
      {"descriptors", flag(captured.descriptors)},
      {"registers", flag(captured.registers || captured.stack_bytes != 0)},
      {"stack_bytes", std::to_string(captured.stack_bytes)},
      {"source_lines", flag(config.code.source)},
      {"symbols", flag(config.code.symbols)},
      {"listings", flag(config.code.annotate)},
      {"read_data", flag(captured.dump_reads)},
      {"written_data", flag(captured.dump_writes)},
      {"trace", syscalls_text(membership(filter.syscalls))},
      {"status", statuses_text(filter.statuses)},
      {"errno", numbers_text(filter.errors)},
      {"slower_than_ns", std::to_string(filter.slower_than_ns)},
      {"signal", numbers_text(filter.signals)},
      {"trace_fds", descriptors_text(filter.descriptors)},
      {"syscall_limit", std::to_string(config.stop.syscall_limit)},
  };
  for (size_t i = 0; i < filter.paths.size(); ++i) {
    properties[fmt::format("path.{}", i)] = filter.paths[i];
  }
  return properties;
}

void fit_to_recording(Config& config, const Properties& recording) try {
  const Recorded recorded(recording);
  require_captures(config, recorded);
  fit_syscalls(config.filter.syscalls, recorded);
  fit_results(config.filter, recorded);
  fit_signals(config.filter.signals, recorded);
  inherit_late_filters(config, recorded);
  fit_string_limit(config, recorded);
  fit_styles(config, recorded);
  // As in the live run, where strace's rule for a launched command with -o applies.
  config.text.quiet.personality |=
      recorded.number("launched") != 0 && !config.output.path.empty() && !config.text.quiet_chosen;
} catch (const BadValue& error) {
  throw Error(fmt::format("cannot read the properties of {} ({}); use a newer pfx-trace",
                          in_quotes(config.format.replay), error.what()));
}

}  // namespace pfx
