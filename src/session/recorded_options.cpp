#include "pfx/session/recorded_options.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>

#include "pfx/base/files.hpp"
#include "pfx/filter/recorded_syscalls.hpp"
#include "pfx/session/needs.hpp"
#include "pfx/session/reports.hpp"
#include "pfx/sources/sources.hpp"
#include "pfx/store/origins.hpp"

namespace pfx {
namespace {

using store::not_captured;
using store::Properties;
using store::Recorded;

constexpr std::string_view calls_key = "calls";

void fit_styles(Config& config, const Recorded& recorded) {
  const SyscallTest shown = membership(config.filter.get<SyscallCondition>().set);
  const SyscallTest in_full = membership(recorded_syscalls(recorded, "unabbreviated", "none"));
  const SyscallCount abbreviated = count_syscalls(recorded, [&](Abi abi, const Syscall& call) {
    return shown(abi, call) && !config.decode.style(abi, &call).abbreviate && !in_full(abi, call);
  });
  if (abbreviated.calls != 0) throw not_captured("-v", "structs and environments in full");

  config.decode.style_of =
      [wanted = config.decode, raw = membership(recorded_syscalls(recorded, "raw", "none")),
       dereferenced = membership(recorded_syscalls(recorded, "verbose", "all"))](
          Abi abi, const Syscall& syscall) {
        CallStyle style = wanted.style(abi, &syscall);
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
  // Several options label descriptors, and the error names the one that was given.
  for (const CaptureNeeds& needs : needs_of_each(config)) {
    if (needs.copies_for_any().descriptors && recorded.number("descriptors") == 0)
      throw not_captured(needs.option, "the paths of descriptors");
  }
  const CaptureOptions copies = merged_needs(config).copies_for_any();
  const bool needs_calls = !std::ranges::all_of(wanted_reports(config), &ReportKind::takes_samples);
  for (const Source& source : all_sources()) {
    for (const Recordable& part : source.recordables) {
      if (part.key == calls_key && !needs_calls) continue;
      if (part.amount(config, copies) != 0 && recorded.number(part.key) == 0)
        throw not_captured(part.option, part.what);
    }
  }
}

void fit_to_recording(Config& config, const Properties& recording, const std::string& path) try {
  const Recorded recorded(recording);
  if (config.blocked) {  // it shows as much as there is
    config.code.stacks |= recorded.number("stack_bytes") != 0;
    config.code.symbols |= recorded.number("symbols") != 0;
    config.details.descriptors.path |= recorded.number("descriptors") != 0;
    config.details.descriptors.socket |= recorded.number("descriptors") != 0;
  }
  require_captures(config, recorded);
  for (Condition* condition : config.filter.conditions()) condition->fit_to(recorded);
  if (config.stop.syscall_limit == 0) config.stop.syscall_limit = recorded.number("syscall_limit");
  // The recording ends where its own --timeout ended the live trace.
  const uint64_t timeout_ns = recorded.number("timeout_ns");
  if (timeout_ns != 0 && config.stop.timeout_ns >= timeout_ns) config.stop.timeout_ns = 0;
  fit_string_limit(config, recorded);
  fit_styles(config, recorded);
  // As in the live run, where strace's rule for a launched command with -o applies.
  config.details.quiet.personality |= recorded.number("launched") != 0 &&
                                      !config.output.path.empty() && !config.details.quiet_chosen;
} catch (const BadValue& error) {
  throw Error(fmt::format("cannot read the properties of {} ({}); use a newer pfx-trace",
                          in_quotes(path), error.what()));
}

std::string host_name() {
  utsname names{};
  uname(&names);
  return names.nodename;
}

std::string boot_id() {
  const std::string line = read_file("/proc/sys/kernel/random/boot_id").value_or("");
  return line.substr(0, line.find('\n'));
}

}  // namespace

Properties describe_recording(const Config& config) {
  const CaptureNeeds needs = merged_needs(config);
  const CaptureOptions captured = needs.copies_for_any();
  const auto styled = [&](bool CallStyle::*member, bool value) {
    return syscalls_text([&](Abi abi, const Syscall& syscall) {
      return config.decode.style(abi, &syscall).*member == value;
    });
  };
  Properties properties{
      {"host", std::string(abi_name(host_abi()))},
      {"node", config.store.node.empty() ? host_name() : config.store.node},
      {std::string(store::filtered_key), "1"},
      {store::boot_key, boot_id()},
      {std::string(calls_key), needs.calls ? "1" : "0"},
      {"launched", config.target.command.empty() ? "0" : "1"},
      {"string_limit", std::to_string(config.decode.string_limit)},
      {"raw", styled(&CallStyle::raw, true)},
      {"verbose", styled(&CallStyle::dereference, true)},
      {"unabbreviated", styled(&CallStyle::abbreviate, false)},
      {"timeout_ns", std::to_string(config.stop.timeout_ns)},
      {"syscall_limit", std::to_string(config.stop.syscall_limit)},
  };
  for (const Source& source : all_sources()) {
    for (const Recordable& part : source.recordables)
      properties.emplace(part.key, std::to_string(part.amount(config, captured)));
  }
  for (const Condition* condition : config.filter.conditions()) condition->store_in(properties);
  // A fault always comes with its file, so a recording of faults alone lacks no path.
  const SyscallTest chosen = membership(config.filter.get<SyscallCondition>().set);
  if (config.faults && !config.io_uring && count_syscalls(Recorded(properties), chosen).calls == 0)
    properties["descriptors"] = "1";
  return properties;
}

void require_fit(Config config, const Properties& recording, const std::string& path) try {
  fit_to_recording(config, recording, path);
} catch (const Error& error) {
  throw Error(fmt::format("{}: {}", in_quotes(path), error.what()));
}

bool has_samples(std::span<const Properties> recordings) {
  return std::ranges::any_of(recordings, [](const Properties& recording) {
    const auto samples = recording.find("samples");
    return samples != recording.end() && samples->second == "1";
  });
}

Properties fit_to_recordings(Config& config, std::span<const Properties> recordings) {
  const std::vector<std::string>& paths = config.store.replay;
  for (size_t index = 0; recordings.size() > 1 && index < recordings.size(); index++) {
    require_fit(config, recordings[index], paths[index]);
  }
  Properties held = store::common_properties(recordings);
  fit_to_recording(config, held, paths.front());
  config.code.samples |= config.format == Format::perfetto && has_samples(recordings);
  if (held.contains(store::mixed_key)) {
    config.warnings.emplace_back(
        "the recordings were made with different filters, so each shows what it holds");
  }
  return held;
}

Properties describe_copy(const Config& config, Properties held) {
  for (const Condition* condition : config.filter.conditions()) condition->store_in(held);
  held[std::string(store::filtered_key)] = "1";
  held["syscall_limit"] = std::to_string(config.stop.syscall_limit);
  if (!config.store.node.empty()) held["node"] = config.store.node;
  for (size_t index = 0; index < config.store.nodes.size(); index++) {
    held[store::node_key(index)] = config.store.nodes[index];
  }
  return held;
}

}  // namespace pfx
