// An expression of --where or --dump-on, checked and worked out for every syscall of every ABI.
// docs/expressions.md defines the language.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pfx/capture/needs.hpp"
#include "pfx/filter/described_fields.hpp"
#include "pfx/filter/expression_syntax.hpp"
#include "pfx/filter/expression_values.hpp"

namespace pfx {

// In the order of own_field_names.
enum class Field : uint8_t {
  name,
  result,
  error,
  duration,
  pid,
  tid,
  comm,
  path,
  port,
  host,
  data,
  argument,
};
inline constexpr std::array<std::string_view, 11> own_field_names{
    "name", "ret", "errno", "duration", "pid", "tid", "comm", "path", "port", "host", "data"};

// Every field that is one word, sorted.
std::vector<std::string_view> field_names();

// Any comparison of numbers comes down to this.
struct NumberTest {
  struct Range {
    WideNumber low;
    WideNumber high;
  };

  bool holds(WideNumber number) const;

  std::optional<uint64_t> mask;  // applied first
  std::vector<Range> ranges;
};

// A field may have several values in one call. A comparison holds if one of them passes its test,
// and an inverted one if the call has the field and none of them does.
struct Comparison {
  // What the comparison means for one syscall.
  struct Site {
    bool may_exist = false;  // for `name`, whether the name passes the test
    bool always_exists = false;
    bool may_change = false;  // by the time that the call returns
    std::optional<ArgumentRegister> place;
    NumberTest numbers;
  };

  // `syscall` is null for an unknown number.
  const Site& site(Abi abi, const Syscall* syscall) const;
  bool passes_text(std::string_view text, bool is_truncated = false) const;
  // Whether a text of which only this start was captured might have passed.
  bool may_pass(std::string_view start) const;

  // A call that succeeds has no errno, except for those who write `errno == 0`.
  bool finds_success(const NumberTest& errors) const {
    return relation == Relation::equal && errors.holds(0);
  }

  Field field = Field::argument;
  std::vector<std::string> names;  // of an argument, then of the members that lead into it
  Relation relation = Relation::equal;
  bool is_inverted = false;
  std::vector<std::string> texts;
  std::vector<Network> networks;
  std::array<std::vector<Site>, all_abis.size()> sites;  // by Syscall::index; then for unknown ones
};

class Expression {
 public:
  // Throws BadValue, which gives the column of the mistake.
  explicit Expression(std::string_view text);

  const std::string& text() const { return text_; }
  const Formula& formula() const { return formula_; }
  std::span<const Comparison> comparisons() const { return comparisons_; }

  bool uses(Field field) const;
  // Whether it asks for io_uring's operations by name, as `name == uring:read` does.
  bool names_operations() const;
  bool names_faults() const;
  bool uses_descriptors() const {
    return uses(Field::path) || uses(Field::port) || uses(Field::host);
  }
  // Whether it compares a text that may be longer than -s.
  bool searches_text() const;
  // What must be copied of a call to decide it, if texts are searched up to `string_limit`.
  CaptureOptions copies(Abi abi, const Syscall* syscall, uint32_t string_limit) const;
  // The least duration above this one at which a blocked call may come to match; else the largest.
  uint64_t next_duration_ns(uint64_t elapsed_ns) const;

 private:
  std::string text_;
  Formula formula_;
  std::vector<Comparison> comparisons_;
};

// Gives a written comparison its meaning. Throws BadValue.
Comparison bind_comparison(const WrittenComparison& written);
// Says that no syscall has the field whose parts are `names`, and what may have been meant.
BadValue unknown_field(const Word& field, std::span<const std::string> names);

}  // namespace pfx
