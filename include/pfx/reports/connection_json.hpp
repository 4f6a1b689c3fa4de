#pragma once

#include "pfx/formats/json/writer.hpp"
#include "pfx/reports/connection_table.hpp"

namespace pfx {

// The fields `local` and `peer`; an end that was never seen is null.
inline void write_ends(JsonWriter& json, const Connection& connection) {
  const auto address = [&json](std::string_view key, const std::string& text) {
    text.empty() ? json.key(key).raw("null") : json.text_field(key, text);
  };
  address("local", connection.local);
  address("peer", connection.peer);
}

}  // namespace pfx
