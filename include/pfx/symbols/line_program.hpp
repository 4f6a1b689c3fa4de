// Finding a source line where libdw cannot. It sorts all of a unit's rows by address, which mixes
// the rows of code that the linker discarded, and left at address 0, with those of real code.
#pragma once

#include <cstdint>
#include <optional>

#include "pfx/base/bytes.hpp"

namespace pfx {

struct LineRow {
  uint64_t file = 1;  // its index among the unit's files
  uint64_t line = 1;
};

// `program` is .debug_line from the unit's offset on. Sequences that begin at 0 are passed over.
std::optional<LineRow> find_line_row(Bytes program, uint64_t address);

}  // namespace pfx
