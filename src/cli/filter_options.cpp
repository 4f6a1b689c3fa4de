#include <fmt/core.h>
#include <unistd.h>

#include <climits>
#include <cstdlib>
#include <filesystem>

#include "pfx/base/values.hpp"
#include "pfx/cli/options.hpp"
#include "pfx/filter/expression.hpp"

namespace pfx {
namespace {

constexpr int last_errno = 4095;

bool is_numeric(std::string_view term) { return term.find_first_of("0123456789+-") == 0; }

NumberSet parse_number_set(std::string_view text, int (*number_of)(std::string_view)) {
  const SetSyntax syntax = parse_set_syntax(text);
  NumberSet set{.inverted = syntax.inverted};
  for (const std::string_view term : syntax.terms) set.listed.push_back(number_of(term));
  std::ranges::sort(set.listed);
  return set;
}

BadValue unknown_name(std::string_view kind, std::string_view term, int last,
                      std::string_view (*name_of)(int), std::string_view example) {
  std::vector<std::string_view> names;
  for (int number = 1; number <= last; ++number) {
    if (!name_of(number).empty()) names.push_back(name_of(number));
  }
  const std::string_view nearest = nearest_word(term, names);
  return BadValue{nearest.empty()
                      ? fmt::format("{} is not {} such as {}", in_quotes(term), kind, example)
                      : fmt::format("did you mean '{}'?", nearest)};
}

int signal_number(std::string_view term) {
  if (is_numeric(term)) return static_cast<int>(parse_number(term, 0, UCHAR_MAX));
  if (const std::optional<int> number = signal_named(term)) return *number;
  throw unknown_name("a signal", term, last_signal, signal_name, "SIGTERM");
}

int errno_number(std::string_view term) {
  if (is_numeric(term)) return static_cast<int>(parse_number(term, 1, last_errno));
  std::string name(term);
  for (char& c : name) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  if (name == "EWOULDBLOCK") return EWOULDBLOCK;
  if (name == "ENOTSUP") return ENOTSUP;
  if (name == "EDEADLOCK") return EDEADLOCK;
  if (const std::optional<int> number = errno_named(name)) return *number;
  throw unknown_name("an errno", term, last_errno, errno_name, "ENOENT");
}

// Unlike strace's sets, --errno adds up when it is repeated.
void add_errors(NumberSet& errors, std::string_view text) {
  NumberSet added = parse_number_set(text, errno_number);
  if (added.listed.empty()) throw BadValue("name an errno such as ENOENT; -Z shows every failure");
  if (!errors.is_everything()) {
    if (errors.inverted != added.inverted) throw BadValue("give '!' to every --errno or to none");
    added.listed.insert(added.listed.end(), errors.listed.begin(), errors.listed.end());
    std::ranges::sort(added.listed);
  }
  errors = added;
}

Statuses only(bool Statuses::*status) {
  Statuses statuses{false, false, false, false, false};
  statuses.*status = true;
  return statuses;
}

Statuses parse_statuses(std::string_view text) {
  const auto [inverted, terms] = parse_set_syntax(text);
  Statuses statuses{inverted, inverted, inverted, inverted, inverted};
  std::array<std::string_view, status_names.size()> names;
  std::ranges::transform(status_names, names.begin(),
                         [](const auto& status) { return status.first; });
  for (const std::string_view term : terms)
    statuses.*status_names[parse_word(term, names)].second = !inverted;
  return statuses;
}

void declare_stop_options(OptionTable& table, Config& config) {
  table.section("Stop");
  table.value("--syscall-limit", "N", "end the trace after N calls have passed the filters",
              [&config](std::string_view text) {
                config.stop.syscall_limit = parse_number(text, 1, INT64_MAX);
              });
  table.value("--timeout", "DURATION", "end the trace after this time, such as 30s",
              [&config](std::string_view text) {
                config.stop.timeout_ns = parse_duration(text, second_ns, millisecond_ns);
              });
  table.value("--max-output", "SIZE",
              "end the trace when the output or the recording has this size, such as 1G",
              [&config](std::string_view text) {
                config.output.max_bytes = parse_size(text, 1, 1024 * 1024 * gibibyte);
              });
}

// -P means one file, as in strace, so a folder or a glob would show next to nothing.
void point_to_where(const std::string& path, Config& config) {
  const bool is_folder = path.size() > 1 && path.ends_with('/');
  const bool is_glob =
      path.find_first_of("*?[") != std::string::npos && access(path.c_str(), F_OK) != 0;
  if (!is_folder && !is_glob) return;
  std::error_code ignored;
  std::string pattern = path.starts_with('*')
                            ? path
                            : std::filesystem::absolute(path, ignored).lexically_normal().string();
  if (is_folder) pattern += '*';
  config.warnings.push_back(
      fmt::format("-P {} means that one name; for {}, use --where 'path ~ \"{}\"'", in_quotes(path),
                  is_glob ? "a glob" : "what lies beneath it", printable(pattern)));
}

}  // namespace

void finish_expressions(WhereCondition& condition, Config& config) {
  condition.search_beyond(config.decode.string_limit);
  condition.is_for_replay = !config.store.replay.empty();
  config.io_uring |= std::ranges::any_of(condition.expressions, &Expression::names_operations);
  config.faults |= std::ranges::any_of(condition.expressions, &Expression::names_faults);
}

NumberSet parse_descriptor_set(std::string_view text) {
  return parse_number_set(
      text, [](std::string_view term) { return static_cast<int>(parse_number(term, 0, INT_MAX)); });
}

void declare_filter_options(OptionTable& table, Config& config) {
  Filter& filter = config.filter;
  table.section("Filter");
  table.value("--trace", "SET", "show these syscalls: names, %class, /regex; ! negates",
              [&config](std::string_view text) {
                config.filter.get<SyscallCondition>().set = SyscallSet::parse(text, "-e trace=");
                config.io_uring |= names_operations(text);
                config.faults = names_faults(text);
              });
  table.flag("--io-uring", "show io_uring's operations too, as uring:read and so on",
             [&config] { config.io_uring = true; });
  table.value("--signal", "SET", "show these signals", [&filter](std::string_view text) {
    filter.get<SignalCondition>().set = parse_number_set(text, signal_number);
  });
  table.value("--status", "SET",
              "show calls that are successful, failed, unfinished, unavailable or detached",
              [&filter](std::string_view text) {
                filter.get<OutcomeCondition>().statuses = parse_statuses(text);
              });
  table.flag("-z,--successful-only", "show calls that succeeded",
             [&filter] { filter.get<OutcomeCondition>().statuses = only(&Statuses::successful); });
  table.flag("-Z,--failed-only", "show calls that failed",
             [&filter] { filter.get<OutcomeCondition>().statuses = only(&Statuses::failed); });
  table.value("--errno", "SET", "show calls that failed with these errors, such as ENOENT",
              [&filter](std::string_view text) {
                add_errors(filter.get<OutcomeCondition>().errors, text);
              });
  table.value("--slower-than", "DURATION", "show calls that took at least this long, such as 10ms",
              [&filter](std::string_view text) {
                filter.get<DurationCondition>().least_ns = parse_duration(text, 0, 0);
              });
  table.value("-P,--trace-path", "PATH", "show calls that name PATH or use a descriptor of it",
              [&filter](std::string_view text) {
                if (text.size() >= PATH_MAX) {
                  throw BadValue(fmt::format("the limit is {} bytes", PATH_MAX - 1));
                }
                filter.get<ArgumentCondition>().paths.push_back(parse_text(text));
              });
  table.value("--trace-fds", "SET", "show calls that use these descriptors",
              [&filter](std::string_view text) {
                filter.get<ArgumentCondition>().descriptors = parse_descriptor_set(text);
              });
  table.value("--where", "EXPR",
              "show calls for which EXPR holds, such as 'path ~ \"/etc/*\" && ret < 0'",
              [&filter](std::string_view text) { filter.get<WhereCondition>().add(text); });
  table.refuse("--duration", Option::Takes::value,
               "write --slower-than with a unit, as in --slower-than 10ms -T");
  table.refuse("--json", Option::Takes::optional_value, "write --format json");
  declare_stop_options(table, config);
}

void finish_filter_options(Config& config) {
  Filter& filter = config.filter;
  if (!filter.get<OutcomeCondition>().errors.is_everything()) {
    if (!filter.get<OutcomeCondition>().statuses.failed) {
      throw Error("--errno selects failed calls, which -z or -e status= hides; leave one out");
    }
    filter.get<OutcomeCondition>().statuses = only(&Statuses::failed);
  }
  finish_expressions(filter.get<WhereCondition>(), config);
  for (const std::string& path : std::vector(filter.get<ArgumentCondition>().paths)) {
    if (!config.details.quiet.path_resolution) point_to_where(path, config);
    // A descriptor's path is absolute and free of symbolic links.
    std::array<char, PATH_MAX> resolved{};
    if (realpath(path.c_str(), resolved.data()) == nullptr || path == resolved.data()) continue;
    filter.get<ArgumentCondition>().paths.emplace_back(resolved.data());
    filter.get<ArgumentCondition>().resolved_paths++;
    if (!config.details.quiet.path_resolution) {
      config.warnings.push_back(fmt::format("Requested path \"{}\" resolved into \"{}\"",
                                            printable(path), printable(resolved.data())));
    }
  }
}

}  // namespace pfx
