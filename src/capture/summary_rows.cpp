#include "pfx/capture/summary_rows.hpp"

#include <bpf/bpf.h>

#include <atomic>
#include <cerrno>

#include "pfx/base/error.hpp"
#include "pfx/base/task_stat.hpp"
#include "pfx/records/stream.hpp"

namespace pfx {

SummaryRows::SummaryRows(const Kernel& kernel)
    : kernel_(kernel), listed_(kernel.listed_rows_map, PFX_LISTED_ROWS * sizeof(pfx_summary_row)) {}

std::span<const pfx_summary_row> SummaryRows::list_next_rows() {
  bpf_test_run_opts options{.sz = sizeof options};
  if (bpf_prog_test_run_opts(kernel_.listing_program, &options) != 0)
    throw system_error("cannot read the kernel's summary", errno);
  return {listed_.as<const pfx_summary_row>(), kernel_.listing->count};
}

void SummaryRows::collect(std::vector<std::byte>& records, bool only_orphaned,
                          bool exits_were_skipped) {
  const auto is_abandoned = [&](const pfx_summary_row& row) {
    return exits_were_skipped && !(row.header.flags & PFX_ROW_ORPHANED) &&
           !thread_exists(row.header.tid);
  };
  kernel_.listing->number++;
  kernel_.listing->only_orphaned = only_orphaned;
  for (bool more = true; more;) {
    const auto rows = list_next_rows();
    more = rows.size() == PFX_LISTED_ROWS;
    for (pfx_summary_row row : rows) {
      if (const pfx_summary_key key = row.key; is_abandoned(row)) {
        // If it is gone, the thread has just handed it over after all.
        if (bpf_map_lookup_and_delete_elem(kernel_.rows_map, &key, &row) != 0) continue;
        row.header.flags |= PFX_ROW_ORPHANED;
      }
      if (row.calls != 0) append_record(records, PFX_RECORD_SUMMARY_ROW, row);
    }
  }
  append_record(records, PFX_RECORD_ROWS_COLLECTED, pfx_header{});
  if (only_orphaned) return;
  for (pfx_busy_row& busy : kernel_.busy_rows) {
    const std::atomic_ref owner(busy.owner);
    __u64 before = owner.load();
    if (before < PFX_ROW_FIRST_OWNER) continue;
    const pfx_summary_row row = busy.row;
    // A read-modify-write, so that the copy cannot be reordered after it.
    if (owner.compare_exchange_strong(before, is_abandoned(row) ? __u64{PFX_ROW_FREE} : before))
      append_record(records, PFX_RECORD_SUMMARY_ROW, row);
  }
}

}  // namespace pfx
