#include "pfx/failures/deaths.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

namespace pfx {
namespace {

// Exits may fill only half of the table, which leaves room for a crash.
constexpr size_t most_deaths = 4000;

std::string likeness_of(const Death& death) {
  const SignalOrigin& origin = death.origin;
  const bool has_sender = origin.kind == SignalOrigin::Kind::process;
  return fmt::format("{} {} {} {}\n{}\n{}\n{}\n{}", death.status, static_cast<int>(origin.kind),
                     has_sender ? origin.sender.pid : 0, death.comm, origin.refused_call,
                     death.last_failure ? death.last_failure->subject : "", death.last_line,
                     origin.stack);
}

}  // namespace

void DeathTable::add(Death death) {
  std::string likeness = likeness_of(death);
  if (const auto known = rows_.find(likeness); known != rows_.end()) {
    death.count += known->second.count;
    known->second = std::move(death);
  } else if (rows_.size() < (death.signal() != 0 ? most_deaths : most_deaths / 2)) {
    rows_.emplace(std::move(likeness), std::move(death));
  } else {
    ++turned_away_;
  }
}

std::vector<const Death*> DeathTable::ranked() const {
  std::vector<const Death*> rows;
  rows.reserve(rows_.size());
  for (const auto& [likeness, death] : rows_) rows.push_back(&death);
  std::ranges::sort(rows, std::greater(), [](const Death* row) {
    return std::tuple(row->signal() != 0 && row->signal() != SIGPIPE,
                      row->is_explained() || !row->last_line.empty(), row->chain, ~row->serial);
  });
  return rows;
}

}  // namespace pfx
