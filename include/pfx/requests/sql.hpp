// What the protocols of databases share.
#pragma once

#include <string>
#include <unordered_map>

#include "pfx/requests/request.hpp"

namespace pfx {

enum class SqlDialect : uint8_t { postgresql, mysql };

// A statement that may hold a password is cut at its first string. `is_cut` says that more follows.
Wording statement_wording(std::string_view statement, bool is_cut, SqlDialect dialect);

// For a request to prepare that statement, and back.
Wording preparation_wording(const Wording& statement);
Wording prepared_by(const Wording& preparation);

// The statements that one connection has prepared, or its portals.
class PreparedStatements {
 public:
  // Past its bound it starts over, and the older ones lose their text.
  void add(std::string_view name, Wording statement);
  void remove(std::string_view name);
  Wording find(std::string_view name) const;
  size_t kept_bytes() const { return kept_bytes_; }

 private:
  std::unordered_map<std::string, Wording> by_name_;
  size_t kept_bytes_ = 0;
};

}  // namespace pfx
