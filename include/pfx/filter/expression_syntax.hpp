// The grammar of --where and --dump-on. It knows nothing of fields or constants.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "pfx/base/values.hpp"

namespace pfx {

inline constexpr size_t max_expression_bytes = 4096;
inline constexpr size_t max_expression_nesting = 32;
inline constexpr size_t max_comparisons = 64;
inline constexpr size_t max_list_values = 256;

enum class Relation : uint8_t {
  equal,  // to any of the values
  less,
  at_most,
  greater,
  at_least,
  has_bits,
  matches,
  contains,
};

struct Word {
  std::string text;  // without its quotes and escapes
  size_t column = 0;
  bool is_quoted = false;
};

// One value, as words joined by '|'.
using WrittenValue = std::vector<Word>;

struct WrittenComparison {
  Word field;
  WrittenValue mask;  // of `field & mask == value`; otherwise empty
  Word sign;          // the operator
  Relation relation = Relation::equal;
  bool is_inverted = false;  // !=, !~ and `not in`
  std::vector<WrittenValue> values;
};

// How the comparisons are combined.
struct Formula {
  enum class Kind : uint8_t { comparison, negation, all, any };

  Kind kind = Kind::all;
  size_t comparison = 0;  // its index
  std::vector<Formula> parts;
};

struct WrittenExpression {
  Formula formula;
  std::vector<WrittenComparison> comparisons;
};

// Throws BadValue.
WrittenExpression parse_expression(std::string_view text);

// "column 7: " and the complaint. Columns count characters from 1.
BadValue mistake_at(size_t column, std::string_view complaint);

}  // namespace pfx
