#include "pfx/reports/leak_table.hpp"

#include <algorithm>
#include <functional>
#include <iterator>

#include "pfx/base/units.hpp"

namespace pfx {
namespace {

constexpr size_t most_bytes_of_leaks = 32 * mebibyte;  // about 100,000 files
constexpr size_t listed_numbers = 1024;
// This many like names fold, but a name that is leaked this often keeps its own row.
constexpr size_t crowd = 10;

using LeakedFiles = std::vector<const LeakedFile*>;

bool is_decimal(char character) { return character >= '0' && character <= '9'; }

// Names are alike if they differ only in numbers and in their last part: a file's name or a port.
std::string family_of(const std::string& name) {
  std::string family = name.substr(0, std::min(name.find_last_of("/:"), name.size() - 1) + 1);
  std::erase_if(family, is_decimal);
  return family;
}

// What the names share at their start and end, less any part of a number.
std::string pattern_of(const LeakedFiles& files) {
  const std::string& model = files.front()->first.file;
  auto head_end = model.end();
  auto tail_end = model.rend();
  for (const LeakedFile* file : files) {
    const std::string& name = file->first.file;
    head_end = std::mismatch(model.begin(), head_end, name.begin(), name.end()).first;
  }
  while (head_end != model.begin() && is_decimal(head_end[-1])) --head_end;
  for (const LeakedFile* file : files) {
    const std::string& name = file->first.file;
    const auto name_end = name.rend() - (head_end - model.begin());
    tail_end = std::mismatch(model.rbegin(), tail_end, name.rbegin(), name_end).first;
  }
  while (tail_end != model.rbegin() && is_decimal(tail_end[-1])) --tail_end;
  return std::string(model.begin(), head_end) + '*' + std::string(tail_end.base(), model.end());
}

uint64_t count_of(const LeakedFiles& files) {
  uint64_t count = 0;
  for (const LeakedFile* file : files) count += file->second.count;
  return count;
}

LeakRow row_of(LeakedFiles files) {
  const uint64_t count = count_of(files);
  std::string name = files.size() == 1 ? files.front()->first.file : pattern_of(files);
  return {count, {{std::move(name), count}}, std::move(files)};
}

// The families with so many names that they fold.
std::map<std::string, LeakedFiles> crowds_among(const LeakedFiles& files) {
  std::map<std::string, LeakedFiles> families;
  for (const LeakedFile* file : files) {
    if (file->second.count < crowd) families[family_of(file->first.file)].push_back(file);
  }
  std::erase_if(families, [](const auto& family) { return family.second.size() < crowd; });
  return families;
}

// An interpreter changes its way to a function once a loop is warm. So a few files join a crowd of
// like names that the same call site opened.
void join_stragglers(std::vector<LeakedFiles>& origins,
                     const LeakTable::CallSiteFinder& call_site_of) {
  const auto key_of = [&](const LeakedFile* file) {
    const LeakKind& kind = file->first;
    return std::tuple(kind.process, kind.inherited, call_site_of(kind.stack), family_of(kind.file));
  };
  std::map<decltype(key_of(nullptr)), LeakedFiles*> hosts;
  for (LeakedFiles& origin : origins) {
    for (const auto& [family, files] : crowds_among(origin)) hosts[key_of(files.front())] = &origin;
  }
  for (LeakedFiles& origin : origins) {
    if (count_of(origin) >= crowd) continue;
    std::erase_if(origin, [&](const LeakedFile* file) {
      const auto host = hosts.find(key_of(file));
      if (host != hosts.end()) host->second->push_back(file);
      return host != hosts.end();
    });
  }
  std::erase_if(origins, [](const LeakedFiles& origin) { return origin.empty(); });
}

std::vector<LeakRow> rows_by_name(const LeakedFiles& origin, bool folds_names) {
  auto families = crowds_among(folds_names ? origin : LeakedFiles{});
  std::vector<LeakRow> rows;
  for (const LeakedFile* file : origin) {
    if (file->second.count >= crowd || !families.contains(family_of(file->first.file)))
      rows.push_back(row_of({file}));
  }
  for (auto& [family, files] : families) rows.push_back(row_of(std::move(files)));
  return rows;
}

LeakRow joined(std::vector<LeakRow> rows) {
  std::ranges::stable_sort(rows, std::greater{}, &LeakRow::count);
  LeakRow all;
  for (LeakRow& row : rows) {
    all.count += row.count;
    all.names.push_back(std::move(row.names.front()));
    all.files.insert(all.files.end(), row.files.begin(), row.files.end());
  }
  return all;
}

}  // namespace

std::vector<int> LeakRow::numbers() const {
  std::vector<int> all;
  for (const LeakedFile* file : files)
    all.insert(all.end(), file->second.numbers.begin(), file->second.numbers.end());
  std::ranges::sort(all);
  all.resize(std::min(all.size(), listed_numbers));
  return all;
}

bool LeakTable::add(const Thread& holder, int number, const std::string& file,
                    const std::string& stack, bool inherited) {
  LeakKind kind{holder.process->key, inherited, stack, file};
  if (bytes_ > most_bytes_of_leaks && !leaks_.contains(kind)) {
    // A stack that has a row is still counted in full, or the largest leak could look small.
    is_full_ = true;
    kind.file.clear();
    const auto next = leaks_.lower_bound(kind);
    if (next == leaks_.end() || next->first.origin() != kind.origin()) return false;
    kind.file = "(others)";
  }
  if (!leaks_.contains(kind)) bytes_ += sizeof(LeakedFile) * 2 + kind.file.size() + stack.size();
  Leak& leak = leaks_[std::move(kind)];
  leak.pid = holder.pid;
  leak.node = holder.node;
  leak.comm = holder.comm;
  if (++leak.count > listed_numbers) return true;
  leak.numbers.push_back(number);
  bytes_ += sizeof number;
  return true;
}

std::vector<LeakRow> LeakTable::rows(bool folds_names, const CallSiteFinder& call_site_of) const {
  std::vector<LeakedFiles> origins;
  for (const LeakedFile& file : leaks_) {
    if (origins.empty() || origins.back().front()->first.origin() != file.first.origin())
      origins.emplace_back();
    origins.back().push_back(&file);
  }
  join_stragglers(origins, call_site_of);
  std::vector<LeakRow> rows;
  for (const LeakedFiles& origin : origins) {
    if (origin.front()->first.stack.empty()) {
      std::ranges::move(rows_by_name(origin, folds_names), std::back_inserter(rows));
    } else {
      rows.push_back(joined(rows_by_name(origin, true)));
    }
  }
  std::ranges::stable_sort(rows, std::greater{}, [](const LeakRow& row) {
    return std::pair(!row.files.front()->first.inherited, row.count);
  });
  return rows;
}

}  // namespace pfx
