#include "pfx/report/json/command_line.hpp"

#include "pfx/report/command_line.hpp"

namespace pfx {

void write_argv(JsonWriter& json, std::string_view command_line, bool is_cut) {
  bool lossless = true;
  json.key("argv").raw("[");
  for (const std::string_view word : arguments_of(command_line))
    lossless &= json.element().text(word);
  json.raw("]");
  if (!lossless) json.key("argv_hex").hex(command_line);
  if (is_cut) json.key("argv_truncated").raw("true");
}

}  // namespace pfx
