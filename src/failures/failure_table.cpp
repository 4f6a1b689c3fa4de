#include "pfx/failures/failure_table.hpp"

#include <algorithm>
#include <cerrno>

#include "pfx/base/units.hpp"

namespace pfx {
namespace {

size_t room_for(const Failure& failure) {
  if (failure.is_blamed()) return 32 * mebibyte;
  if (failure.weight == Weight::serious) return 24 * mebibyte;
  return failure.weight == Weight::missing ? 16 * mebibyte : 8 * mebibyte;
}

size_t bytes_of_row(const Failure& failure) {
  size_t bytes = sizeof(Failure::Key) + sizeof failure + failure.cause.size() +
                 2 * (failure.subject.size() + failure.destination.size());
  for (const std::string& folder : failure.folders) bytes += sizeof(std::string) + folder.size();
  return bytes;
}

}  // namespace

// The row shows the weightier of the two, or else the later.
void Failure::merge(Failure other) {
  if (std::pair(other.rank(), other.serial) > std::pair(rank(), serial)) std::swap(*this, other);
  count += other.count;
  serial = std::max(serial, other.serial);
  progress = std::max(progress, other.progress);
  is_shared |= other.is_shared || other.process != process;
  is_complained_of |= other.is_complained_of;
  if (cause.empty() && other.process == process) cause = std::move(other.cause);
}

bool Failure::is_undone_by(const Attempt& success) const {
  const bool is_absent = (error == ENOENT || error == ENOTDIR) && is_on_path() && !found_program;
  if (is_absent && destination.empty() && subject == success.destination) return true;
  if (subject != success.subject) return false;
  // A look may find a link that leads nowhere.
  if (is_absent) return success.is_on_path() && (success.kind != Kind::look || kind == Kind::look);
  return name == success.name && writes == success.writes && is_datagram == success.is_datagram &&
         kind != Kind::look;
}

int Failure::rank() const {
  const bool is_serious = weight == Weight::serious;
  const std::array in_order{is_last && (is_complained_of || is_serious),
                            is_complained_of,
                            is_serious,
                            is_last,
                            weight == Weight::missing,
                            weight == Weight::probe};
  return static_cast<int>(in_order.end() - std::ranges::find(in_order, true));
}

void FailureTable::add(Failure failure) {
  if (Failure* const row = find(failure.key())) {
    bytes_ -= std::min(bytes_, bytes_of_row(*row));
    row->merge(std::move(failure));
    bytes_ += bytes_of_row(*row);
  } else if (bytes_ > room_for(failure)) {
    turned_away_ += failure.count;
  } else {
    bytes_ += bytes_of_row(failure);
    Failure::Key key = failure.key();
    rows_.emplace(std::move(key), std::move(failure));
  }
}

uint64_t FailureTable::undo(const Attempt& success, ProcessKey process) {
  uint64_t calls = 0;
  for (const std::string* const subject : {&success.subject, &success.destination}) {
    if (subject->empty()) continue;
    for (auto row = rows_.lower_bound({*subject, 0, ""});
         row != rows_.end() && row->second.subject == *subject;) {
      const Failure& failure = row->second;
      // Another process may see other files under the same names.
      if (failure.process != process || failure.is_shared || !failure.is_undone_by(success)) {
        ++row;
        continue;
      }
      calls += failure.count;
      bytes_ -= std::min(bytes_, bytes_of_row(failure));
      row = rows_.erase(row);
    }
  }
  return calls;
}

Failure* FailureTable::find(const Failure::Key& key) {
  const auto row = rows_.find(key);
  return row == rows_.end() ? nullptr : &row->second;
}

std::vector<const Failure*> FailureTable::ranked() const {
  std::vector<const Failure*> rows;
  rows.reserve(rows_.size());
  for (const auto& [key, failure] : rows_) rows.push_back(&failure);
  std::ranges::sort(rows, std::greater(),
                    [](const Failure* row) { return std::pair(row->rank(), row->serial); });
  return rows;
}

}  // namespace pfx
