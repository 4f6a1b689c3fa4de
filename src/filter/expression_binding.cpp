// Gives a comparison's words their meaning, and says what is wrong with those that have none.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <type_traits>
#include <utility>

#include "described/trait.hpp"
#include "pfx/filter/expression.hpp"
#include "pfx/filter/expression_values.hpp"
#include "pfx/filter/glob.hpp"
#include "pfx/filter/syscall_set.hpp"

namespace pfx {
namespace {

constexpr size_t most_field_names = 8;

// A number, or constants whose values depend on the ABI, or both joined by '|'.
struct Number {
  WideNumber plain = 0;
  std::vector<std::string_view> constants;
};

std::string suggestion(std::string_view text, std::span<const std::string_view> known,
                       std::string_view otherwise) {
  const std::string_view nearest = nearest_word(text, known);
  return nearest.empty() ? std::string(otherwise) : fmt::format("did you mean '{}'?", nearest);
}

std::string in_upper_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return text;
}

NumberTest::Range range_of(Relation relation, WideNumber value) {
  switch (relation) {
    case Relation::less:
      return {least_number, value - 1};
    case Relation::at_most:
      return {least_number, value};
    case Relation::greater:
      return {value + 1, most_number};
    case Relation::at_least:
      return {value, most_number};
    default:
      return {value, value};
  }
}

// The same bits as a register of this kind would show them: -1 is 0xffffffff in an unsigned int.
WideNumber as_held_in(const ArgumentRegister& place, WideNumber value) {
  const WideNumber span = WideNumber{1} << (8 * place.width);
  if (place.is_signed && value >= span / 2 && value < span) return value - span;
  return !place.is_signed && value < 0 && value >= -span / 2 ? value + span : value;
}

// Empty if the ABI lacks a constant, or if the field has names of its own and that is not one:
// O_WRONLY says nothing of mmap's flags, although MAP_SHARED has the same value.
std::optional<WideNumber> value_of(const Number& number, Abi abi, const FieldFacts& facts) {
  WideNumber value = number.plain;
  for (const std::string_view name : number.constants) {
    const std::optional<uint64_t> bits = all_constants().at(name)[static_cast<size_t>(abi)];
    const auto has_it = [&](schema::NodeId type) { return has_constant(type, name); };
    if (!bits || (!facts.named_types.empty() && std::ranges::none_of(facts.named_types, has_it))) {
      return std::nullopt;
    }
    value |= static_cast<int64_t>(*bits);
  }
  return value;
}

class Binder {
 public:
  explicit Binder(const WrittenComparison& written) : written_(written) {
    bound_.relation = written.relation;
    bound_.is_inverted = written.is_inverted;
  }

  Comparison bind() && {
    read_field();
    check_operator();
    if (!written_.mask.empty()) mask_ = read_number(written_.mask);
    for (const WrittenValue& value : written_.values) read_value(value);
    for (const Abi abi : all_abis) {
      std::vector<Comparison::Site>& sites = bound_.sites[static_cast<size_t>(abi)];
      for (const Syscall& syscall : syscalls_of(abi)) sites.push_back(site_of(abi, &syscall));
      sites.push_back(site_of(abi, nullptr));
    }
    if (!applies_anywhere_ && !numbers_.empty()) {
      const Word& word = written_.values.front().front();
      throw mistake_at(word.column, fmt::format("no call's {} has the value {}", field_name(),
                                                in_quotes(word.text)));
    }
    return std::move(bound_);
  }

 private:
  std::string field_name() const { return in_quotes(written_.field.text); }

  void read_field() {
    std::string_view text = written_.field.text;
    const auto* const own = std::ranges::find_if(
        own_field_names, [&](std::string_view name) { return equal_ignoring_case(name, text); });
    bound_.field = static_cast<Field>(own - own_field_names.begin());
    if (bound_.field != Field::argument) {
      holds_text_ = bound_.field == Field::name || bound_.field >= Field::comm;
      holds_text_ &= bound_.field != Field::port;
      holds_number_ = !holds_text_;
      return;
    }
    if (constexpr std::string_view prefix = "args."; text.starts_with(prefix)) {
      text.remove_prefix(prefix.size());
    }
    for (const std::string_view name : split(text, ".")) bound_.names.emplace_back(name);
    if (bound_.names.empty() || bound_.names.size() > most_field_names) {
      throw mistake_at(written_.field.column,
                       fmt::format("expected a field of 1 to {} names", most_field_names));
    }
    if (!survey(bound_.names)) throw unknown_field(written_.field, bound_.names);
  }

  // Whether any syscall has the field.
  bool survey(std::span<const std::string> names) {
    bool is_declared = false;
    const auto add = [&](const Syscall* syscall) {
      const FieldFacts facts = facts_of_field(syscall, names);
      is_declared |= facts.is_declared;
      holds_number_ |= facts.holds_number;
      holds_text_ |= facts.holds_text;
    };
    add(nullptr);
    for (const Abi abi : all_abis) {
      for (const Syscall& syscall : syscalls_of(abi)) add(&syscall);
    }
    return is_declared;
  }

  void check_operator() {
    const Relation relation = written_.relation;
    const bool is_for_text = relation == Relation::matches || relation == Relation::contains;
    const bool is_for_numbers =
        !written_.mask.empty() || (!is_for_text && relation != Relation::equal);
    std::string_view complaint;
    if (is_for_text && !holds_text_) complaint = "is a number; use ==, <, > or &";
    if (is_for_numbers && !holds_number_) complaint = "is text; use ==, ~ or contains";
    if (bound_.field == Field::host && (is_for_text || is_for_numbers)) {
      complaint = "is an address; use == or in, as in host in 10.0.0.0/8";
    }
    if (bound_.field == Field::duration &&
        (relation == Relation::has_bits || !written_.mask.empty())) {
      complaint = "has no bits; use < or >";
    }
    if (!complaint.empty()) {
      throw mistake_at(written_.sign.column, fmt::format("{} {}", field_name(), complaint));
    }
    holds_number_ &= !is_for_text;
    holds_text_ &= !is_for_numbers;
  }

  void read_value(const WrittenValue& value) {
    const Word& word = value.front();
    // Where a field may hold either, a bare word is text unless it looks like a number or constant.
    const bool looks_numeric = starts_as_number(word.text)
                                   ? !parse_ip_address(word.text)
                                   : word.text == in_upper_case(word.text) &&
                                         std::isalpha(static_cast<unsigned char>(word.text[0]));
    if (holds_number_ && (!holds_text_ || (!word.is_quoted && looks_numeric))) {
      numbers_.push_back(read_number(value));
      return;
    }
    if (value.size() > 1) {
      throw mistake_at(value[1].column, "'|' joins bits; for one of several, write in (A, B)");
    }
    if (bound_.field == Field::host) {
      bound_.networks.push_back(at_word(word, [&] { return parse_network(word.text); }));
    } else if (bound_.field == Field::name) {
      read_syscalls(word);
    } else {
      if (bound_.field == Field::path) check_path(word);
      bound_.texts.push_back(word.text);
      // JSON shows a constant's name as a string, and so may a user.
      if (holds_number_ && all_constants().contains(word.text))
        numbers_.push_back(read_number(value));
    }
  }

  template <typename Read>
  static std::invoke_result_t<Read> at_word(const Word& word, const Read& read) try {
    return read();
  } catch (const BadValue& bad) {
    throw mistake_at(word.column, bad.what());
  }

  // A path is absolute, unless it is the kind of name that -y gives a pipe: "pipe:[5]".
  void check_path(const Word& word) const {
    const std::string& text = word.text;
    const bool is_glob = written_.relation == Relation::matches;
    if (written_.relation == Relation::contains) return;
    const std::string_view start = std::string_view(text).substr(0, 1);
    if (start != "/" && !(is_glob && start.find_first_of(glob_signs) == 0) &&
        text.find(':') == std::string::npos) {
      throw mistake_at(word.column, fmt::format("'path' is absolute; write path ~ \"*/{}\"",
                                                printable(text.substr(0, 200))));
    }
    if (text.size() > 1 && text.ends_with('/')) {
      throw mistake_at(
          word.column,
          fmt::format("no path ends in '/'; for what lies beneath, write path ~ \"{}*\"",
                      printable(text.substr(0, 200))));
    }
  }

  void read_syscalls(const Word& word) {
    static const std::vector<std::string_view> known = all_syscall_names();
    const std::optional<SyscallClass> set = syscall_class_named(word.text);
    if (set && written_.relation == Relation::equal) {
      classes_ |= static_cast<uint32_t>(*set);
      return;
    }
    if (word.text == "%faults" && written_.relation == Relation::equal) {
      bound_.texts.emplace_back("major_fault");
      return;
    }
    if (word.text == "%uring" && written_.relation == Relation::equal) {
      bound_.texts.push_back(word.text);
      return;
    }
    Comparison alone{.relation = written_.relation, .texts = {word.text}};
    bound_.texts.push_back(word.text);
    if (std::ranges::any_of(known,
                            [&](std::string_view name) { return alone.passes_text(name); })) {
      return;
    }
    const bool is_pattern = word.text.find_first_of(glob_signs) != std::string::npos;
    const std::string help = word.text.starts_with('%')
                                 ? "the classes are " + join(syscall_class_names, ", ")
                             : is_pattern && written_.relation != Relation::matches
                                 ? "a glob needs ~"
                                 : suggestion(word.text, known, "see --list-syscalls");
    throw mistake_at(word.column,
                     fmt::format("no syscall matches {}; {}", in_quotes(word.text), help));
  }

  Number read_number(const WrittenValue& value) const {
    Number number;
    for (const Word& word : value) {
      if (bound_.field == Field::duration) {
        number.plain |= at_word(word, [&] { return parse_duration(word.text, 0, 0); });
      } else if (starts_as_number(word.text)) {
        number.plain |= at_word(word, [&] { return parse_integer(word.text); });
      } else {
        number.constants.push_back(constant_named(word));
      }
    }
    if (written_.relation == Relation::has_bits && value_of(number, host_abi(), {}) == 0) {
      const std::string& text = value.front().text;
      throw mistake_at(value.front().column,
                       fmt::format("{} has no bits; compare a field of bits with it, as in {}",
                                   in_quotes(text), "flags & O_ACCMODE == O_RDONLY"));
    }
    return number;
  }

  std::string_view constant_named(const Word& word) const {
    const auto& constants = all_constants();
    const bool has_sign = bound_.field == Field::result && word.text.starts_with("-E");
    for (const std::string& name : {word.text.substr(has_sign ? 1 : 0), in_upper_case(word.text)}) {
      const auto found = constants.find(name);
      if (found == constants.end()) continue;
      if (bound_.field == Field::result && errno_named(name)) {
        throw mistake_at(word.column,
                         fmt::format("a failure's ret is -1; write errno == {}", name));
      }
      if (bound_.field != Field::error || name.starts_with('E')) return found->first;
    }
    std::vector<std::string_view> known;
    for (const auto& [name, values] : constants) {
      if (bound_.field != Field::error || errno_named(name)) known.push_back(name);
    }
    throw mistake_at(word.column,
                     fmt::format("{} is no value of {}; {}", in_quotes(word.text), field_name(),
                                 suggestion(word.text, known, "write a number or a constant")));
  }

  // As in -e, a syscall's name also selects the io_uring operations that stand for it.
  bool is_named(const Syscall& syscall) const {
    if (syscall.classes & classes_ || bound_.passes_text(syscall.name())) return true;
    if (!syscall.has(Trait::ring_operation) || written_.relation != Relation::equal) return false;
    return std::ranges::any_of(bound_.texts, [&](const std::string& name) {
      return name == "%uring" || stands_for(syscall, name);
    });
  }

  FieldFacts facts_of(const Syscall* syscall) const {
    const uint8_t holds =
        schema::nodes[schema::descriptions[syscall ? syscall->description : 0].arguments].holds;
    switch (bound_.field) {
      case Field::argument:
        return facts_of_field(syscall, bound_.names);
      case Field::name:
        return {.may_exist = syscall && is_named(*syscall)};
      case Field::path:
        return {.may_exist = (holds & (schema::holds_path | schema::holds_descriptor)) != 0};
      case Field::port:
      case Field::host:
        return {.may_exist = (holds & schema::holds_descriptor) != 0,
                .may_change =
                    syscall && syscall->in(SyscallClass::net) && (holds & schema::holds_exit) != 0};
      case Field::data:
        return {.may_exist = (holds & schema::holds_data) != 0};
      default:
        return {.may_exist = true};
    }
  }

  Comparison::Site site_of(Abi abi, const Syscall* syscall) {
    const FieldFacts facts = facts_of(syscall);
    Comparison::Site site{facts.may_exist, facts.always_exists, facts.may_change, facts.place};
    if (!site.may_exist || numbers_.empty()) return site;
    for (const Number& number : numbers_) {
      const std::optional<WideNumber> value = value_of(number, abi, facts);
      if (!value) continue;
      if (written_.relation == Relation::has_bits) {
        site.numbers = {static_cast<uint64_t>(*value), {{1, most_number}}};
      } else {
        const bool is_recast = site.place && written_.relation == Relation::equal && !mask_;
        site.numbers.ranges.push_back(
            range_of(written_.relation, is_recast ? as_held_in(*site.place, *value) : *value));
      }
    }
    if (const std::optional<WideNumber> mask =
            mask_ ? value_of(*mask_, abi, facts) : std::nullopt) {
      site.numbers.mask = static_cast<uint64_t>(*mask);
    } else if (mask_) {
      site.numbers.ranges.clear();
    }
    if (site.numbers.ranges.empty() && bound_.texts.empty()) return {};
    applies_anywhere_ |= facts.is_declared || bound_.field != Field::argument;
    return site;
  }

  const WrittenComparison& written_;
  Comparison bound_;
  bool holds_number_ = false;
  bool holds_text_ = false;
  bool applies_anywhere_ = false;
  std::optional<Number> mask_;
  std::vector<Number> numbers_;
  uint32_t classes_ = 0;
};

}  // namespace

Comparison bind_comparison(const WrittenComparison& written) { return Binder(written).bind(); }

}  // namespace pfx
