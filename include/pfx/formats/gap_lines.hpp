#pragma once

#include <string_view>

#include "pfx/formats/config.hpp"
#include "pfx/io/output.hpp"

namespace pfx {

// Says in the output itself why it is incomplete, as a line of text or of JSON.
void write_gap_line(Output& output, Format format, std::string_view report, std::string_view reason,
                    std::string_view heading = "Incomplete");

}  // namespace pfx
