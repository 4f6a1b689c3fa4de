#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "pfx/capture/control.h"
#include "pfx/capture/shared_mapping.hpp"

namespace pfx {

// Reads the kernel's summary. A BPF program copies the rows out, because a syscall that reads the
// map could hide calls from the hooks (hook_plan.hpp).
class SummaryRows {
 public:
  struct Kernel {
    int rows_map = -1;
    int listed_rows_map = -1;
    int listing_program = -1;
    pfx_row_listing* listing = nullptr;
    std::span<pfx_busy_row> busy_rows;
  };

  // Throws Error.
  explicit SummaryRows(const Kernel& kernel);

  // Appends a SUMMARY_ROW record for every row, or only for those of ended threads, which it frees.
  // If `exits_were_skipped`, a thread may have ended without marking its rows. Throws Error.
  void collect(std::vector<std::byte>& records, bool only_orphaned, bool exits_were_skipped);

 private:
  std::span<const pfx_summary_row> list_next_rows();

  Kernel kernel_;
  SharedMapping listed_;
};

}  // namespace pfx
