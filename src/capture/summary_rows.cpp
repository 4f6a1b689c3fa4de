#include "pfx/capture/summary_rows.hpp"

#include <bpf/bpf.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <memory>

#include "pfx/base/error.hpp"
#include "pfx/base/task_stat.hpp"
#include "pfx/records/stream.hpp"

namespace pfx {

void SummaryRows::collect(std::vector<std::byte>& records, int mode) const {
  const auto is_abandoned = [&](const pfx_summary_row& row) {
    return exits_were_skipped && !(row.header.flags & PFX_ROW_ORPHANED) &&
           !thread_exists(row.header.tid);
  };
  status.row_walk_mode = mode;
  const std::unique_ptr<FILE, int (*)(FILE*)> walk(fdopen(bpf_iter_create(walk_link), "r"), fclose);
  if (!walk) throw system_error("cannot read the kernel's summary", errno);
  for (pfx_summary_row row{}; !feof(walk.get());) {
    if (fread(&row, sizeof row, 1, walk.get()) != 1) {
      if (ferror(walk.get())) throw system_error("cannot read the kernel's summary", errno);
      continue;
    }
    if (const pfx_summary_key key = row.key; is_abandoned(row)) {
      // If it is gone, the thread has just handed it over after all.
      if (bpf_map_lookup_and_delete_elem(map, &key, &row) != 0) continue;
      row.header.flags |= PFX_ROW_ORPHANED;
    }
    if (row.calls != 0) append_record(records, PFX_RECORD_SUMMARY_ROW, row);
  }
  append_record(records, PFX_RECORD_ROWS_COLLECTED, pfx_header{});
  if (!(mode & PFX_ROWS_LIVE_ONES)) return;
  for (pfx_busy_row& busy : busy_rows) {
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
