#include "pfx/summary/row_ledger.hpp"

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
  }
  // Of two copies with as many calls, the first may have been read in the middle of an update.
  CallStats& stats = place->second.stats;
  if (row.calls >= stats.calls) stats = CallStats::from_row(row);
}

void RowLedger::settle(RowOwner thread) {
  const auto keys = keys_by_thread_.extract(thread);
  if (!keys) return;
  for (const RowKey& key : keys.mapped()) {
    const auto node = rows_.extract(key);
    const OpenRow& row = node.mapped();
    row.group->syscalls[row.syscall].merge(row.stats);
  }
}

void RowLedger::settle_ended_groups() {
  std::vector<RowOwner> ended;
  for (const auto& [thread, keys] : keys_by_thread_) {
    if (rows_.at(keys.front()).group->ended) ended.push_back(thread);
  }
  for (const RowOwner& thread : ended) settle(thread);
}

}  // namespace pfx
