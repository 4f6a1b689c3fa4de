#include "pfx/summary/row_ledger.hpp"
#include <utility>

namespace pfx {

void RowLedger::add(const pfx_summary_row& row, Abi abi, Grouping& grouping) {
  const RowKey key{row.key.serial, row.key.number, row.key.error, row.key.subcall, row.key.gate};
  auto place = rows_.find(key);
  if (place == rows_.end()) {
    Group* group = grouping.group_of_row(row);
    if (group == nullptr) return;
    place =
        rows_.emplace(key, OpenRow{group, syscall_key(abi, row.key.number, row.key.subcall)}).first;
    keys_by_thread_[{row.header.tid, row.thread_start_ns}].push_back(key);
    ++group->open_rows;
  }
  if (row.header.flags & PFX_ROW_ORPHANED) await({row.header.tid, row.thread_start_ns});
  // Of two copies with as many calls, the first may have been read in the middle of an update.
  CallStats& stats = place->second.stats;
  if (row.calls >= stats.calls) stats = CallStats::from_row(row);
}

void RowLedger::settle(RowOwner thread, Grouping& grouping) {
  const auto keys = keys_by_thread_.extract(thread);
  if (!keys) return;
  for (const RowKey& key : keys.mapped()) {
    const auto node = rows_.extract(key);
    const OpenRow& row = node.mapped();
    row.group->stats_of(row.syscall).merge(row.stats);
    if (--row.group->open_rows == 0) grouping.on_settled(*row.group);
  }
}

void RowLedger::await(RowOwner thread) {
  if (keys_by_thread_.contains(thread)) awaited_.insert(thread);
}

void RowLedger::settle_awaited(Grouping& grouping) {
  for (const RowOwner& thread : std::exchange(awaited_, {})) settle(thread, grouping);
}

}  // namespace pfx
