#include "pfx/filter/syscall_set.hpp"

#include <fmt/core.h>
#include <regex.h>
#include <sys/wait.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <ctime>
#include <functional>
#include <memory>

#include "described/trait.hpp"
#include "pfx/base/unique_fd.hpp"
#include "pfx/base/values.hpp"
#include "pfx/syscalls/catalog.hpp"

namespace pfx {
namespace {

using Predicate = std::function<bool(const Syscall&)>;

constexpr size_t longest_pattern = 512;
constexpr size_t most_patterns = 16;
constexpr long pattern_cpu_ms = 900;

Predicate compile(std::string_view pattern) {
  const std::shared_ptr<regex_t> regex(new regex_t{}, [](regex_t* compiled) {
    regfree(compiled);
    delete compiled;
  });
  if (const int error =
          regcomp(regex.get(), std::string(pattern).c_str(), REG_EXTENDED | REG_NOSUB)) {
    std::array<char, 100> reason{};
    regerror(error, regex.get(), reason.data(), reason.size());
    throw BadValue(fmt::format("expected a POSIX extended regular expression ({})", reason.data()));
  }
  return [regex](const Syscall& syscall) {
    return regexec(regex.get(), std::string(syscall.name()).c_str(), 0, nullptr, 0) == 0;
  };
}

// Some short patterns cost regcomp or regexec exponential time, and neither can be interrupted.
// So a child process tries the pattern first, and is killed if it runs too long.
bool is_cheap(std::string_view pattern) {
  std::array<int, 2> ends{};
  const pid_t child = pipe(ends.data()) == 0 ? fork() : -1;
  if (child < 0) throw system_error("cannot start a process to try a pattern", errno);
  if (child == 0) {
    sigevent expiry{};
    expiry.sigev_notify = SIGEV_SIGNAL;
    expiry.sigev_signo = SIGKILL;
    const itimerspec limit{.it_value = {.tv_nsec = pattern_cpu_ms * 1'000'000}};
    timer_t timer{};
    timer_create(CLOCK_PROCESS_CPUTIME_ID, &expiry, &timer);
    timer_settime(timer, 0, &limit, nullptr);
    try {
      const Predicate matches = compile(pattern);
      for (const Abi abi : all_abis) std::ranges::for_each(syscalls_of(abi), matches);
    } catch (const BadValue&) {
      // The parent meets the same error, and reports it.
    }
    _exit(write(ends[1], "", 1) != 1);
  }
  close(ends[1]);
  const UniqueFd verdict(ends[0]);
  waitpid(child, nullptr, 0);
  char finished = 0;
  return read(verdict.get(), &finished, 1) == 1;
}

Predicate matcher_of_pattern(std::string_view pattern) {
  if (pattern.size() > longest_pattern) {
    throw BadValue(fmt::format("the limit for a pattern is {} characters", longest_pattern));
  }
  if (!is_cheap(pattern)) {
    throw BadValue(fmt::format(
        "the limit for a pattern is {} ms of CPU time, so nest fewer repetitions", pattern_cpu_ms));
  }
  return compile(pattern);
}

Predicate matcher_of(std::string_view term) {
  if (equal_ignoring_case(term, "all")) return [](const Syscall&) { return true; };
  if (term.starts_with('/')) return matcher_of_pattern(term.substr(1));
  if (uint32_t number = 0; std::from_chars(term.begin(), term.end(), number).ptr == term.end()) {
    return [number, fits = !term.empty() && term.size() < 10](const Syscall& syscall) {
      return fits && syscall.subcall == 0 && (syscall.number & ~PFX_X32_SYSCALL_BIT) == number;
    };
  }
  // These classes are older than the % sign. "signal" and "ipc" are syscalls too; the class wins.
  constexpr std::array old_classes{"file", "process", "network", "signal", "ipc", "desc", "memory"};
  const bool is_old = std::ranges::find(old_classes, term) != old_classes.end();
  if (const auto set = syscall_class_named(fmt::format("{}{}", is_old ? "%" : "", term))) {
    return [set = *set](const Syscall& syscall) { return syscall.in(set); };
  }
  if (term == "%faults") return &Syscall::is_fault;
  if (term == "%uring") return [](const Syscall& call) { return call.has(Trait::ring_operation); };
  return [term](const Syscall& call) { return call.name() == term || stands_for(call, term); };
}

// Takes "@32" and the like off the end of `term`.
std::vector<Abi> take_abis(std::string_view& term) {
  const size_t at = term.rfind('@');
  if (at == std::string_view::npos) return {all_abis.begin(), all_abis.end()};
  const std::string_view suffix = term.substr(at);
  term = term.substr(0, at);
  return parse_choice<std::vector<Abi>>(suffix, {{"@64", {Abi::x86_64, Abi::aarch64, Abi::riscv64}},
                                                 {"@32", {Abi::i386, Abi::arm}},
                                                 {"@x32", {Abi::x32}}});
}

// "/^open" for "open*".
std::string pattern_for_glob(std::string_view glob) {
  std::string pattern = "^";
  for (const char c : glob) pattern += c == '*' ? ".*" : std::string(1, c == '?' ? '.' : c);
  pattern += '$';
  if (pattern.ends_with(".*$")) pattern.resize(pattern.size() - 3);
  return "/" + pattern.substr(pattern.starts_with("^.*") ? 3 : 0);
}

Error no_match(std::string_view term, std::string_view whole_term, std::string_view option) {
  const std::string quoted = in_quotes(whole_term);
  if (term.starts_with('/')) {
    return Error{fmt::format("no syscall matches {} in {}; see --list-syscalls", quoted, option)};
  }
  std::vector<std::string_view> known(syscall_class_names.begin(), syscall_class_names.end());
  const bool is_class = term.starts_with('%');
  std::string remedy = is_class ? "the classes are " + join(known, ", ") : "see --list-syscalls";
  if (!is_class) std::ranges::copy(all_syscall_names(), std::back_inserter(known));
  const std::string_view nearest = nearest_word(term, known);
  if (!nearest.empty() && nearest != term) remedy = fmt::format("did you mean '{}'?", nearest);
  if (term.find_first_of("*?") != std::string_view::npos) {
    remedy = fmt::format("a pattern is a regular expression after a slash; did you mean {}?",
                         in_quotes(pattern_for_glob(term)));
  }
  return Error{fmt::format("unknown syscall {}{} in {}; {}", is_class ? "class " : "", quoted,
                           option, remedy)};
}

}  // namespace

std::vector<std::string_view> all_syscall_names() {
  std::vector<std::string_view> names;
  for (const Abi abi : all_abis) {
    for (const Syscall& syscall : syscalls_of(abi)) names.push_back(syscall.name());
  }
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

bool names_operations(std::string_view text) {
  const SetSyntax syntax = parse_set_syntax(text);
  return !syntax.inverted && std::ranges::any_of(syntax.terms, [](std::string_view term) {
    return term.find("uring:") != term.npos || term.find("%uring") != term.npos;
  });
}

bool names_faults(std::string_view text) {
  const SetSyntax syntax = parse_set_syntax(text);
  return !syntax.inverted && std::ranges::any_of(syntax.terms, [](std::string_view term) {
    return term.find("major_fault") != term.npos || term.find("%faults") != term.npos;
  });
}

SyscallSet SyscallSet::parse(std::string_view text, std::string_view option) {
  const SetSyntax syntax = parse_set_syntax(text);
  if (syntax.terms.empty() && syntax.inverted) return everything();
  if (std::ranges::count(text, '/') > static_cast<ptrdiff_t>(most_patterns)) {
    throw BadValue(fmt::format("the limit is {} patterns", most_patterns));
  }

  SyscallSet set = everything();
  const auto put = [&set](Abi abi, const Syscall& syscall, bool member) {
    set.members_[static_cast<size_t>(abi)][slot(abi, syscall.number, syscall.subcall)] = member;
  };
  for (const Abi abi : all_abis) {
    for (const Syscall& syscall : syscalls_of(abi)) put(abi, syscall, syntax.inverted);
  }
  for (const std::string_view whole_term : syntax.terms) {
    std::string_view term = whole_term;
    term.remove_prefix(std::min(term.find_first_not_of('?'), term.size()));
    bool satisfied = term.size() < whole_term.size();
    const std::vector<Abi> abis = take_abis(term);
    const Predicate matches = matcher_of(term);
    for (const Abi abi : abis) {
      for (const Syscall& syscall : syscalls_of(abi)) {
        if (!matches(syscall)) continue;
        put(abi, syscall, !syntax.inverted);
        satisfied = true;
      }
    }
    if (!satisfied) throw no_match(term, whole_term, option);
  }
  return set;
}

bool SyscallSet::is_everything() const {
  return std::ranges::all_of(members_, [](const Members& members) { return members.all(); });
}

size_t SyscallSet::slot(Abi abi, uint32_t number, uint32_t subcall) {
  const Syscall* syscall = find_syscall(abi, number, subcall);
  if (syscall == nullptr || syscall->subcall == 0) return slot(abi, number);
  if (syscall->is_fault()) return fault;
  if (syscall->has(Trait::ring_operation)) return first_operation + syscall->subcall;
  const bool of_ipc = find_syscall(abi, number)->has(Trait::multiplexes_ipc);
  return first_subcall + (of_ipc ? range : 0) + syscall->subcall % range;
}

}  // namespace pfx
