#pragma once

#include <string_view>

#include "pfx/report/json/writer.hpp"

namespace pfx {

// "argv", with "argv_hex" if the bytes are not UTF-8, and "argv_truncated".
void write_argv(JsonWriter& json, std::string_view command_line, bool is_cut);

}  // namespace pfx
