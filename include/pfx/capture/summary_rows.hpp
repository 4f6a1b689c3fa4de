#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "pfx/capture/control.h"

namespace pfx {

// The kernel's summary, as user space reaches it.
struct SummaryRows {
  int map = -1;
  int walk_link = -1;
  std::span<pfx_busy_row> busy_rows;
  pfx_status& status;
  // Then a thread may have ended without handing over its rows.
  bool exits_were_skipped = false;

  // Appends a SUMMARY_ROW record for each row that `mode`, of pfx_row_walk_mode, asks for. A walk
  // that deletes rows may pass over one, which the next walk then finds. Throws Error.
  void collect(std::vector<std::byte>& records, int mode) const;
};

}  // namespace pfx
