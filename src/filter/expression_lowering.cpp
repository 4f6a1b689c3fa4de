#include "pfx/filter/expression_lowering.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "described/trait.hpp"
#include "pfx/capture/control.h"
#include "pfx/decode/meaning.hpp"
#include "pfx/filter/glob.hpp"

namespace pfx {
namespace {

using schema::Kind;
using TestIndex = uint16_t;

// Where the kernel goes on once it knows a truth. Of the two, the favoured one leads to more calls
// being sent, so that is the way to take when it cannot tell.
struct Exits {
  TestIndex favoured() const { return favours_yes ? yes : no; }
  Exits negated() const { return {no, yes, !favours_yes}; }
  // For a test that is needed for the truth, but is not enough.
  Exits if_necessary() const { return {favoured(), no, favours_yes}; }

  TestIndex yes;
  TestIndex no;
  bool favours_yes;
};

// Those of the registers come first, and those of the result last.
int stage_of(const Expression& expression, const Formula& formula) {
  int stage = 0;
  for (const Formula& part : formula.parts) stage = std::max(stage, stage_of(expression, part));
  if (formula.kind != Formula::Kind::comparison) return stage;
  const Field field = expression.comparisons()[formula.comparison].field;
  if (field == Field::result || field == Field::error || field == Field::duration) return 2;
  return field == Field::path || field == Field::port || field == Field::host ? 1 : 0;
}

bool holds_address(Role role) {
  return role == Role::peer_address || role == Role::own_address || role == Role::message ||
         role == Role::messages;
}

// Whether the argument may give the call a path or descriptor, rather than take one from it.
bool may_give(const ArgumentForm& form, unsigned holdings) {
  const bool is_output = form.type->kind == Kind::pointer &&
                         view::Pointer(*form.type).direction() == schema::Direction::out;
  return !is_output && (form.type->holds & holdings) != 0;
}

pfx_test test_of(pfx_test_kind kind, const ArgumentRegister& place = {}) {
  return {.kind = static_cast<__u16>(kind),
          .index = place.index,
          .spare_bits = static_cast<__u16>(64 - 8 * place.width),
          .is_signed = place.is_signed,
          .is_pair = place.is_pair};
}

pfx_test test_of(pfx_test_kind kind, const ArgumentForm& form) {
  return test_of(kind, ArgumentRegister{form.register_index.value_or(0), form.type->width});
}

// Writes the tests from the last to the first, since each names those that follow it. Equal tests
// are shared, so most syscalls add none.
class Lowering {
 public:
  using Part = std::pair<const Expression*, const Formula*>;

  explicit Lowering(pfx_expression& table) : table_(table) { table_.test_count = PFX_FIRST_TEST; }

  TestIndex first_test(std::span<const Part> all, Abi abi, const Syscall* syscall) {
    abi_ = abi;
    syscall_ = syscall;
    is_full_ = false;
    const TestIndex first =
        lower_all({all.begin(), all.end()}, false, {PFX_CALL_PASSES, PFX_CALL_DROPPED, true});
    return is_full_ ? TestIndex{PFX_CALL_PASSES} : first;
  }

 private:
  // With `negates`, it is the negations of the parts that must all hold.
  TestIndex lower_all(std::vector<Part> parts, bool negates, Exits exits) {
    std::ranges::stable_sort(parts, std::greater{},
                             [](const Part& part) { return stage_of(*part.first, *part.second); });
    for (const auto& [expression, formula] : parts) {
      exits.yes = lower(*expression, *formula, negates ? exits.negated() : exits);
    }
    return exits.yes;
  }

  TestIndex lower(const Expression& expression, const Formula& formula, const Exits& exits) {
    if (formula.kind == Formula::Kind::comparison) {
      return lower(expression.comparisons()[formula.comparison], exits);
    }
    if (formula.kind == Formula::Kind::negation) {
      return lower(expression, formula.parts.front(), exits.negated());
    }
    std::vector<Part> parts;
    parts.reserve(formula.parts.size());
    for (const Formula& part : formula.parts) parts.emplace_back(&expression, &part);
    const bool is_any = formula.kind == Formula::Kind::any;
    return lower_all(std::move(parts), is_any, is_any ? exits.negated() : exits);
  }

  TestIndex lower(const Comparison& comparison, const Exits& exits) {
    const Comparison::Site& site = comparison.site(abi_, syscall_);
    if (comparison.field == Field::name) {
      return site.may_exist != comparison.is_inverted ? exits.yes : exits.no;
    }
    if (!site.may_exist) return exits.no;
    // The exits for "a value passes", given the way to take if the call has the field.
    const auto on_match = [&](TestIndex if_present) {
      const Exits present{if_present, exits.no, exits.favours_yes};
      return comparison.is_inverted ? present.negated() : present;
    };
    const NumberTest any_port{.ranges = {{0, UINT16_MAX}}};
    switch (comparison.field) {
      case Field::argument:
        if (!site.place) return exits.favoured();
        return lower_numbers(test_of(PFX_TEST_REGISTER, *site.place), site.numbers,
                             on_match(site.always_exists ? exits.yes : exits.favoured()));
      case Field::result:
        return lower_numbers(test_of(PFX_TEST_RESULT, {.is_signed = true}), site.numbers,
                             on_match(exits.yes));
      case Field::duration:
        return lower_numbers(test_of(PFX_TEST_DURATION), site.numbers, on_match(exits.yes));
      case Field::error: {
        const pfx_test test = test_of(PFX_TEST_ERROR);
        const TestIndex if_failed =
            comparison.finds_success(site.numbers)
                ? exits.yes
                : lower_numbers(test, {.ranges = {{1, PFX_MAX_ERRNO}}}, exits);
        return lower_numbers(test, site.numbers, on_match(if_failed));
      }
      case Field::path:
        return lower_paths(comparison,
                           on_match(comparison.is_inverted ? exits.favoured() : exits.yes));
      case Field::port:
        return lower_ports(
            site.numbers,
            on_match(comparison.is_inverted ? lower_ports(any_port, exits) : exits.yes));
      case Field::host:
        return lower_ports(any_port, exits.if_necessary());
      default:
        return exits.favoured();
    }
  }

  // Lowers "one of the alternatives holds". `lower_one` takes an alternative and its exits.
  template <typename Alternatives, typename Lower>
  static TestIndex lower_any(const Alternatives& alternatives, Exits exits,
                             const Lower& lower_one) {
    for (const auto& alternative : alternatives) exits.no = lower_one(alternative, exits);
    return exits.no;
  }

  TestIndex lower_numbers(pfx_test test, const NumberTest& numbers, const Exits& exits) {
    const bool is_signed = test.is_signed && !numbers.mask;
    const WideNumber least = is_signed ? INT64_MIN : 0;
    const WideNumber most = is_signed ? WideNumber{INT64_MAX} : UINT64_MAX;
    test.mask = numbers.mask.value_or(UINT64_MAX);
    return lower_any(numbers.ranges, exits, [&](const NumberTest::Range& range, const Exits& own) {
      const WideNumber low = std::max(range.low, least);
      const WideNumber high = std::min(range.high, most);
      test.low = static_cast<uint64_t>(low);
      test.span = static_cast<uint64_t>(high - low);
      return low > high ? own.no : add(test, own);
    });
  }

  TestIndex lower_paths(const Comparison& comparison, const Exits& exits) {
    if (syscall_->has(Role::mapped)) return exits.favoured();
    const std::vector<ArgumentForm> forms = argument_forms(*syscall_);
    const auto is_tested = [&](const ArgumentForm& form) {
      return names_file(form.role) && form.register_index && form.is_certain;
    };
    return lower_any(forms, exits, [&](const ArgumentForm& form, const Exits& own) {
      // An absolute path leaves its directory unused, and the kernel cannot tell about any other.
      const bool is_directory =
          form.role == Role::base && &form != &forms.back() && is_tested((&form)[1]);
      const bool holds_files = may_give(form, schema::holds_path | schema::holds_descriptor);
      if (!holds_files || form.role == Role::name || is_directory) return own.no;
      if (!is_tested(form) || comparison.relation == Relation::contains) return own.favoured();
      return lower_any(comparison.texts, own, [&](const std::string& text, const Exits& of_text) {
        return lower_prefix(test_of(PFX_TEST_PATH, form), text, comparison.relation, of_text);
      });
    });
  }

  TestIndex lower_prefix(pfx_test test, const std::string& text, Relation relation,
                         const Exits& exits) {
    pfx_prefix prefix{};
    const size_t plain = relation == Relation::matches ? text.find_first_of(glob_signs) : text.npos;
    const size_t wanted = plain == text.npos ? text.size() + 1 : plain;
    const size_t length = std::min(wanted, sizeof prefix.words);
    if (length == 0 || text.find('\0') != text.npos) return exits.favoured();
    std::memcpy(prefix.words, text.c_str(), length);
    std::memset(prefix.masks, 0xff, length);
    const auto [known, is_new] =
        prefixes_.try_emplace(std::string(text.c_str(), length), prefixes_.size());
    if (known->second >= PFX_MAX_PREFIXES) return exits.favoured();
    if (is_new) table_.prefixes[known->second] = prefix;
    test.low = known->second;
    const bool is_enough = length == wanted && (plain == text.npos || text.substr(plain) == "*");
    return add(test, is_enough ? exits : exits.if_necessary());
  }

  TestIndex lower_ports(const NumberTest& ports, const Exits& exits) {
    const bool is_network_call = syscall_->in(SyscallClass::net);
    const schema::NodeId outcome = schema::descriptions[syscall_->description].outcome;
    if (is_network_call && schema::nodes[outcome].holds & schema::holds_descriptor) {
      return exits.favoured();
    }
    return lower_any(
        argument_forms(*syscall_), exits, [&](const ArgumentForm& form, const Exits& own) {
          const bool is_address = holds_address(form.role);
          if (!is_address && !may_give(form, schema::holds_descriptor)) return own.no;
          if (!form.register_index) return own.favoured();
          if (form.type->kind == Kind::descriptor) {
            return lower_numbers(test_of(PFX_TEST_SOCKET_PORT, form), ports,
                                 form.is_certain ? own : own.if_necessary());
          }
          if (form.type->kind != Kind::pointer) return own.favoured();
          const view::Pointer pointer = *form.type;
          // The address may also be too short to have a port.
          if (is_address && pointer.direction() == schema::Direction::in &&
              schema::nodes[pointer.target()].kind == Kind::formatter) {
            return lower_numbers(test_of(PFX_TEST_ADDRESS_PORT, form), ports, own.if_necessary());
          }
          return lower_numbers(test_of(PFX_TEST_REGISTER, form), {.ranges = {{1, UINT64_MAX}}},
                               own.if_necessary());
        });
  }

  TestIndex add(pfx_test test, const Exits& exits) {
    if (exits.yes == exits.no) return exits.yes;
    test.next[PFX_TEST_NO] = exits.no;
    test.next[PFX_TEST_YES] = exits.yes;
    test.next[PFX_TEST_CANNOT_TELL] = exits.favoured();
    const std::string key(as_text(bytes_of(test)));
    if (const auto known = tests_.find(key); known != tests_.end()) return known->second;
    if (table_.test_count == PFX_MAX_TESTS) {
      is_full_ = true;
      return PFX_CALL_PASSES;
    }
    table_.tests[table_.test_count] = test;
    return tests_[key] = static_cast<TestIndex>(table_.test_count++);
  }

  pfx_expression& table_;
  std::map<std::string, TestIndex> tests_;  // by their bytes
  std::map<std::string, size_t> prefixes_;
  Abi abi_ = Abi::x86_64;
  const Syscall* syscall_ = nullptr;
  bool is_full_ = false;
};

}  // namespace

std::shared_ptr<const KernelTests> lower_expressions(
    std::span<const std::shared_ptr<const Expression>> expressions) {
  std::vector<Lowering::Part> all;
  for (const auto& expression : expressions) {
    all.emplace_back(expression.get(), &expression->formula());
  }
  auto tests = std::make_shared<KernelTests>();
  Lowering lowering(tests->table);
  for (const pfx_gate gate : {PFX_GATE_NATIVE, PFX_GATE_COMPAT, PFX_GATE_X32}) {
    const std::optional<Abi> abi = abi_of_call(elf_machine(host_abi()), gate);
    if (!abi) continue;
    tests->first[{*abi, nullptr}] = lowering.first_test(all, *abi, nullptr);
    for (const Syscall& syscall : syscalls_of(*abi)) {
      tests->first[{*abi, &syscall}] = lowering.first_test(all, *abi, &syscall);
    }
  }
  return tests;
}

}  // namespace pfx
