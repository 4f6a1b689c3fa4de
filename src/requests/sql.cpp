#include "pfx/requests/sql.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pfx/base/words.hpp"
#include "pfx/requests/protocol.hpp"
#include "pfx/requests/secrets.hpp"

namespace pfx {
namespace {

constexpr size_t most_statement_bytes = 4 << 20;
constexpr char prepare_word[] = "PREPARE ";

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_of_sql_word(char c) {
  return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || c == '$' ||
         c & 0x80;
}

struct SqlToken {
  enum class Kind : uint8_t { space, string, number, other };  // a comment is space

  Kind kind;
  size_t length;
};

size_t length_through(std::string_view text, std::string_view end, size_t from) {
  const size_t found = text.find(end, from);
  return found == std::string_view::npos ? text.size() : found + end.size();
}

size_t length_of_quoted(std::string_view text, bool has_escapes) {
  for (size_t index = 1; index < text.size(); ++index) {
    const bool is_quote = text[index] == text[0];
    if (is_quote && !text.substr(index + 1).starts_with(text[0])) return index + 1;
    index += is_quote || (has_escapes && text[index] == '\\');
  }
  return text.size();
}

SqlToken first_sql_token(std::string_view text, SqlDialect dialect) {
  using Kind = SqlToken::Kind;
  const bool is_mysql = dialect == SqlDialect::mysql;
  const char first = text[0];
  if (white_space.find(first) != std::string_view::npos) return {Kind::space, 1};
  if (text.starts_with("/*")) return {Kind::space, length_through(text, "*/", 2)};
  if (text.starts_with("--") || (is_mysql && first == '#'))
    return {Kind::space, length_through(text, "\n", 0)};
  if (first == '\'' || (is_mysql && first == '"'))
    return {Kind::string, length_of_quoted(text, is_mysql)};
  if (first == '"' || first == '`') return {Kind::other, length_of_quoted(text, false)};

  size_t length = 1;
  const bool may_be_tag =
      first == '$' && !is_mysql && !is_digit(static_cast<char>(byte_at(text, 1)));
  while (is_of_sql_word(first) && length < text.size() &&
         (is_of_sql_word(text[length]) || (is_digit(first) && text[length] == '.'))) {
    if (text[length++] == '$' && may_be_tag)
      return {Kind::string, length_through(text, text.substr(0, length), length)};
  }
  return {is_digit(first) ? Kind::number : Kind::other, length};
}

// Lists of values, and of rows, have one shape whatever their length.
void fold_repeat(std::string& shape) {
  for (const std::string_view repeat : {"?, ?", "?,?", "(?), (?)", "(?),(?)"}) {
    if (shape.ends_with(repeat)) shape.resize(shape.size() - repeat.size() + repeat.find(','));
  }
}

// With a "?" for each value, and without comments.
std::string shape_of(std::string_view statement, SqlDialect dialect, bool stops_at_string) {
  std::string shape;
  while (!statement.empty()) {
    const SqlToken token = first_sql_token(statement, dialect);
    if (token.kind == SqlToken::Kind::other) {
      shape += statement.substr(0, token.length);
    } else if (token.kind != SqlToken::Kind::space) {
      if (shape.ends_with('-')) shape.pop_back();
      shape += '?';
    } else if (!shape.empty() && !shape.ends_with(' ')) {
      shape += ' ';
    }
    statement.remove_prefix(token.length);
    // Where a string ends depends on the server's settings, so nothing after one is safe to show.
    if (token.kind == SqlToken::Kind::string && stops_at_string)
      return statement.empty() ? shape : shape + " ...";
    if (shape.ends_with('?') || shape.ends_with(')')) fold_repeat(shape);
  }
  return shape;
}

size_t weight_of(std::string_view name, const Wording& statement) {
  return 2 * sizeof statement + name.size() + statement.text.size() + statement.kind.size();
}

}  // namespace

Wording statement_wording(std::string_view statement, bool is_cut, SqlDialect dialect) {
  std::string shape = shape_of(statement, dialect, false);
  // The arguments of EXECUTE are bound parameters.
  if (mentions_secret(statement) || equal_ignoring_case(shape.substr(0, 7), "execute")) {
    shape = shape_of(statement, dialect, true);
    return {shape, shape};
  }
  return {std::string(statement) + (is_cut ? "..." : ""), std::move(shape), !is_cut};
}

Wording preparation_wording(const Wording& statement) {
  return {prepare_word + statement.text, prepare_word + statement.kind, statement.is_whole};
}

Wording prepared_by(const Wording& preparation) {
  constexpr size_t length = sizeof prepare_word - 1;
  return {preparation.text.substr(length), preparation.kind.substr(length)};
}

void PreparedStatements::add(std::string_view name, Wording statement) {
  remove(name);
  if (kept_bytes_ > most_statement_bytes) *this = {};
  kept_bytes_ += weight_of(name, statement);
  statement.is_whole = false;  // its parameters are hidden
  by_name_.emplace(name, std::move(statement));
}

void PreparedStatements::remove(std::string_view name) {
  const auto found = by_name_.find(std::string(name));
  if (found == by_name_.end()) return;
  kept_bytes_ -= weight_of(name, found->second);
  by_name_.erase(found);
}

Wording PreparedStatements::find(std::string_view name) const {
  const auto found = by_name_.find(std::string(name));
  if (found != by_name_.end()) return found->second;
  const std::string text =
      fmt::format("EXECUTE {}{}(prepared earlier)", name, name.empty() ? "" : " ");
  return {text, text};
}

}  // namespace pfx
