#include "pfx/filter/syscall_set.hpp"

#include <fmt/core.h>
#include <regex.h>

#include <algorithm>
#include <charconv>
#include <functional>
#include <memory>

#include "pfx/cli/values.hpp"
#include "pfx/syscalls/catalog.hpp"

namespace pfx {
namespace {

using Predicate = std::function<bool(const Syscall&)>;

// regcomp's time and memory grow exponentially with nested repetition, and regexec's with
// back-references. No pattern over syscall names needs either.
constexpr size_t longest_pattern = 512;
constexpr size_t most_patterns = 32;
constexpr size_t most_repeats = 16;
constexpr size_t deepest_nesting = 4;
constexpr size_t largest_expansion = 64;

size_t largest_number_in(std::string_view bounds) {
  size_t largest = 1;
  for (const std::string_view bound : split(bounds)) {
    size_t number = 0;
    const bool fits =
        std::from_chars(bound.begin(), bound.end(), number).ec != std::errc::result_out_of_range;
    largest = std::max(largest, fits ? std::min(number, largest_expansion + 1) : SIZE_MAX >> 16);
  }
  return largest;
}

void refuse_costly_pattern(std::string_view pattern) {
  if (pattern.size() > longest_pattern) {
    throw BadValue(fmt::format("the limit for a pattern is {} characters", longest_pattern));
  }
  size_t depth = 0;
  size_t repeats = 0;
  size_t expansion = 1;
  bool after_repeat = false;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const char c = pattern[i];
    const bool is_repeat = c == '*' || c == '+' || c == '?' || c == '{';
    if (c == '\\' && ++i < pattern.size() && std::isalnum(static_cast<unsigned char>(pattern[i])) &&
        pattern[i] != 'w') {
      throw BadValue("a pattern may hold no back-reference or word boundary");
    }
    if (c == '(' && ++depth > deepest_nesting) {
      throw BadValue(fmt::format("the limit for a pattern is {} nested groups", deepest_nesting));
    }
    if (c == ')' && depth > 0) --depth;
    if (is_repeat && (after_repeat || ++repeats > most_repeats)) {
      throw BadValue(fmt::format(
          "the limit for a pattern is {} repetitions, none directly after another", most_repeats));
    }
    if (c == '{') {
      const size_t end = std::min(pattern.find('}', i), pattern.size());
      expansion *= largest_number_in(pattern.substr(i + 1, end - i - 1));
      if (expansion > largest_expansion) {
        throw BadValue(
            fmt::format("the limit for a pattern's counts, multiplied, is {}", largest_expansion));
      }
      i = end;
    }
    after_repeat = is_repeat;
  }
}

Predicate matcher_of_pattern(std::string_view pattern) {
  refuse_costly_pattern(pattern);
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
  return [term](const Syscall& syscall) { return syscall.name() == term; };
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

SyscallSet SyscallSet::parse(std::string_view text, std::string_view option) {
  const SetSyntax syntax = parse_set_syntax(text);
  if (syntax.terms.empty()) return syntax.inverted ? everything() : SyscallSet{};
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
  const bool of_ipc = find_syscall(abi, number)->has(SyscallTrait::ipc);
  return first_subcall + (of_ipc ? range : 0) + syscall->subcall % range;
}

}  // namespace pfx
