#include "pfx/formats/gap_lines.hpp"

#include "pfx/formats/json/writer.hpp"

namespace pfx {

void write_gap_line(Output& output, Format format, std::string_view report, std::string_view reason,
                    std::string_view heading) {
  if (format != Format::json)
    return output.write(std::string(heading) + ": " + std::string(reason) + '\n');
  TextBuffer line;
  JsonWriter json(line);
  json.begin_line("incomplete");
  json.key("report").name(report);
  json.text_field("reason", reason);
  output.write(json.end_line());
}

}  // namespace pfx
