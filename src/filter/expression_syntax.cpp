#include "pfx/filter/expression_syntax.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <initializer_list>
#include <utility>

namespace pfx {
namespace {

constexpr std::string_view punctuation = "()[]{}!=<>&|~,";
constexpr std::string_view word_enders = "()[]{}!=<>&|~,\"' \t\r\n";
constexpr std::array<std::string_view, 8> long_signs{
    "&&", "||", "==", "!=", "<=", ">=", "!~", "=~"};

struct Operator {
  std::string_view spelling;
  Relation relation;
  bool is_inverted = false;
};
constexpr std::array operators{
    Operator{"==", Relation::equal},         Operator{"=", Relation::equal},
    Operator{"!=", Relation::equal, true},   Operator{"in", Relation::equal},
    Operator{"<", Relation::less},           Operator{"<=", Relation::at_most},
    Operator{">", Relation::greater},        Operator{">=", Relation::at_least},
    Operator{"&", Relation::has_bits},       Operator{"~", Relation::matches},
    Operator{"!~", Relation::matches, true}, Operator{"contains", Relation::contains},
};

// Takes what follows a backslash. One that means nothing here is kept, for a glob to read.
void take_escape(std::string_view& rest, std::string& out) {
  constexpr std::string_view letters = "abfnrtv\\\"'";
  constexpr std::string_view meanings = "\a\b\f\n\r\t\v\\\"'";
  if (const size_t found = letters.find(rest.front()); found != std::string_view::npos) {
    out += meanings[found];
    rest.remove_prefix(1);
    return;
  }
  const bool is_hex = rest.front() == 'x';
  const std::string_view digits = is_hex ? rest.substr(1, 2) : rest.substr(0, 3);
  unsigned char byte = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), byte, is_hex ? 16 : 8);
  out += error == std::errc{} ? static_cast<char>(byte) : '\\';
  if (error == std::errc{}) rest = {end, rest.end()};
}

std::string take_string(std::string_view& rest, size_t column) {
  const char quote = rest.front();
  std::string text;
  for (rest.remove_prefix(1); !rest.empty();) {
    const char next = rest.front();
    rest.remove_prefix(1);
    if (next == quote) return text;
    if (next == '\\' && !rest.empty()) {
      take_escape(rest, text);
    } else {
      text += next;
    }
  }
  throw mistake_at(column, fmt::format("this string has no end; close it with {}", quote));
}

// The last word is empty, and marks the end.
std::vector<Word> words_of(std::string_view text) {
  std::vector<Word> words;
  for (std::string_view rest = text;;) {
    rest.remove_prefix(std::min(rest.find_first_not_of(white_space), rest.size()));
    Word& word = words.emplace_back();
    const auto starts_character = [](char byte) { return (byte & 0xc0) != 0x80; };
    word.column = 1 + std::count_if(text.begin(), rest.begin(), starts_character);
    if (rest.empty()) return words;
    word.is_quoted = rest.front() == '"' || rest.front() == '\'';
    if (word.is_quoted) {
      word.text = take_string(rest, word.column);
      continue;
    }
    const size_t sign_length = std::ranges::count(long_signs, rest.substr(0, 2)) ? 2 : 1;
    word.text = rest.substr(0, std::max(rest.find_first_of(word_enders), sign_length));
    rest.remove_prefix(word.text.size());
  }
}

class Parser {
 public:
  explicit Parser(std::string_view text) : words_(words_of(text)) {}

  WrittenExpression parse() && {
    Formula formula = parse_any();
    if (is_at({")"})) throw mistake_at(next().column, "this ')' has no '('; remove it");
    if (!is_at({""})) throw unexpected("&& or ||");
    return {std::move(formula), std::move(comparisons_)};
  }

 private:
  const Word& next() const { return words_[position_]; }

  bool is_at(std::initializer_list<std::string_view> spellings) const {
    return !next().is_quoted && std::ranges::any_of(spellings, [&](std::string_view spelling) {
      return equal_ignoring_case(next().text, spelling);
    });
  }

  bool take(std::initializer_list<std::string_view> spellings) {
    const bool is_there = is_at(spellings);
    position_ += is_there;
    return is_there;
  }

  bool is_at_bare_word() const {
    return !next().is_quoted && !is_at({"", "and", "or"}) &&
           punctuation.find(next().text.front()) == std::string_view::npos;
  }

  const Operator* find_operator() const {
    return std::ranges::find_if(operators,
                                [&](const Operator& known) { return is_at({known.spelling}); });
  }

  BadValue unexpected(std::string_view expected) const {
    return mistake_at(next().column, fmt::format("expected {}, but found {}", expected,
                                                 is_at({""}) ? "the end" : in_quotes(next().text)));
  }

  void take_closing(const Word& opening) {
    const std::string_view closing = opening.text == "(" ? ")" : opening.text == "[" ? "]" : "}";
    if (take({closing})) return;
    throw unexpected(
        fmt::format("'{}' to close the '{}' of column {}", closing, opening.text, opening.column));
  }

  Formula parse_series(Formula::Kind kind, std::initializer_list<std::string_view> joints,
                       Formula (Parser::*parse_part)()) {
    Formula series{.kind = kind};
    do {
      series.parts.push_back((this->*parse_part)());
    } while (take(joints));
    return series.parts.size() == 1 ? std::move(series.parts.front()) : std::move(series);
  }

  Formula parse_any() { return parse_series(Formula::Kind::any, {"||", "or"}, &Parser::parse_all); }
  Formula parse_all() {
    return parse_series(Formula::Kind::all, {"&&", "and"}, &Parser::parse_term);
  }

  Formula parse_term() {
    const Word& first = next();
    if (!take({"!", "not", "("})) return parse_comparison();
    if (++nesting_ > max_expression_nesting) {
      throw mistake_at(first.column, fmt::format("the limit is {} levels of parentheses and '!'",
                                                 max_expression_nesting));
    }
    Formula term{.kind = Formula::Kind::negation};
    if (first.text == "(") {
      term = parse_any();
      take_closing(first);
      if (term.kind == Formula::Kind::comparison) take_test_of_bits(comparisons_.back());
    } else {
      term.parts.push_back(parse_term());
    }
    --nesting_;
    return term;
  }

  Formula parse_comparison() {
    if (!is_at_bare_word()) throw unexpected("a field, such as name, path or ret");
    if (comparisons_.size() == max_comparisons) {
      throw mistake_at(next().column, fmt::format("the limit is {} comparisons; 'in' takes a list",
                                                  max_comparisons));
    }
    WrittenComparison& comparison = comparisons_.emplace_back();
    comparison.field = words_[position_++];
    parse_operator_and_values(comparison);
    take_test_of_bits(comparison);
    const WrittenValue& last = comparison.values.back();
    if (last.size() > 1 && find_operator() != operators.end()) {
      throw mistake_at(last.back().column, "one '|' joins bits; between comparisons, write ||");
    }
    return {.kind = Formula::Kind::comparison, .comparison = comparisons_.size() - 1};
  }

  // As in C, `flags & O_ACCMODE` may go on with `== O_RDONLY`.
  void take_test_of_bits(WrittenComparison& comparison) {
    if (comparison.relation != Relation::has_bits || !is_at({"==", "=", "!=", "in"})) return;
    comparison.mask = std::exchange(comparison.values, {}).front();
    parse_operator_and_values(comparison);
  }

  void parse_operator_and_values(WrittenComparison& comparison) {
    const bool has_not = take({"not", "!"});
    const Operator* const found = find_operator();
    if (is_at({"=~"})) throw mistake_at(next().column, "write ~ and a glob, such as \"/etc/*\"");
    if (found == operators.end() || (has_not && !is_at({"in", "contains", "~"}))) {
      constexpr std::array<std::string_view, 1> words{"contains"};
      throw unexpected(nearest_word(next().text, words).empty()
                           ? "==, !=, <, <=, >, >=, &, ~, contains or in"
                           : "'contains'");
    }
    comparison.sign = words_[position_++];
    comparison.relation = found->relation;
    comparison.is_inverted = found->is_inverted || has_not;
    const bool is_list = found->spelling == "in";
    const Word& opening = next();
    const bool is_enclosed = is_list ? take({"(", "[", "{"}) : take({"("});
    do {
      if (comparison.values.size() == max_list_values) {
        throw mistake_at(next().column, fmt::format("the limit is {} values", max_list_values));
      }
      comparison.values.push_back(parse_value());
    } while (is_list && take({","}) && !is_at({")", "]", "}"}));
    if (is_enclosed) take_closing(opening);
    if (is_at({","})) throw mistake_at(next().column, "a list needs 'in', as in fd in (1, 2)");
  }

  WrittenValue parse_value() {
    WrittenValue value;
    do {
      if (!next().is_quoted && !is_at_bare_word()) throw unexpected("a value");
      Word& word = value.emplace_back(words_[position_++]);
      const bool is_number =
          !word.is_quoted && word.text.find_first_not_of("0123456789.") == std::string::npos;
      if (is_number && is_at_unit()) word.text += words_[position_++].text;
    } while (take({"|"}));
    return value;
  }

  // "10 ms" is one value. A word that an operator follows is a field that lacks its &&.
  bool is_at_unit() {
    if (!is_at_bare_word() || next().text.find_first_of("0123456789") != std::string::npos) {
      return false;
    }
    ++position_;
    const bool ends_value = is_at({"", "&&", "||", "and", "or", ",", ")", "]", "}"});
    --position_;
    return ends_value;
  }

  std::vector<Word> words_;
  size_t position_ = 0;
  size_t nesting_ = 0;
  std::vector<WrittenComparison> comparisons_;
};

}  // namespace

WrittenExpression parse_expression(std::string_view text) {
  if (text.size() > max_expression_bytes) {
    throw BadValue(fmt::format("the limit is {} bytes", max_expression_bytes));
  }
  return Parser(text).parse();
}

BadValue mistake_at(size_t column, std::string_view complaint) {
  return BadValue{fmt::format("column {}: {}", column, complaint)};
}

}  // namespace pfx
