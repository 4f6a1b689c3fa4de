// A failure and a death, as text and as JSON.
#pragma once

#include <string>
#include <vector>

#include "pfx/failures/deaths.hpp"
#include "pfx/formats/json/writer.hpp"
#include "pfx/symbols/frame_table.hpp"

namespace pfx {

// The cells of its row: count, errno, process, call and cause. All text is printable.
std::vector<std::string> cells_of(const Failure& failure);
std::vector<std::string> lines_of(const Death& death, const FrameTable& frames);

void write_fields(JsonWriter& json, const Failure& failure);
void write_fields(JsonWriter& json, const Death& death, const FrameTable& frames);

std::string name_of_error(int error);

}  // namespace pfx
