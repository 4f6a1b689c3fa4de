#include "pfx/failures/searches.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "pfx/base/units.hpp"
#include "pfx/base/words.hpp"

namespace pfx {
namespace {

constexpr size_t most_open_searches = 8;
constexpr size_t most_listed_folders = 32;
constexpr size_t most_counted_folders = 1000;
constexpr size_t most_denied_tries = 8;
constexpr uint64_t longest_search_pause_ns = 2 * second_ns;
// The loader opens its cache in the middle of a search.
constexpr unsigned most_other_files_used = 1;

std::string folder_above(std::string_view path) {
  const size_t slash = path.rfind('/');
  return std::string(slash == std::string_view::npos ? "."
                                                     : path.substr(0, std::max<size_t>(slash, 1)));
}

// A linker takes a library of either kind.
std::string sought_name(std::string_view path) {
  const std::string_view name = file_name(path);
  return name.ends_with(".a") ? std::string(without_suffix(name, ".a")) + ".so" : std::string(name);
}

}  // namespace

// A file that may not be opened matters even if another is used in its place.
bool Searches::can_be_part(const Failure& failure) {
  if (failure.kind > Attempt::Kind::execute || failure.writes || failure.found_program)
    return false;
  return failure.error == ENOENT || failure.error == ENOTDIR ||
         (failure.error == EACCES && failure.kind != Attempt::Kind::open);
}

bool Searches::asks_for_last_folder(const Failure& failure) const {
  return failure.kind == Attempt::Kind::look && !open_.empty() &&
         open_.back().absent.kind == Attempt::Kind::open &&
         folder_above(open_.back().last_path) == failure.subject;
}

void Searches::add(Failure failure, uint64_t time_ns, Ended& ended) {
  end_stale(time_ns, ended);
  const std::string name = sought_name(failure.subject);
  const auto found = std::ranges::find(open_, name, &Search::name);
  if (found != open_.end()) {
    std::rotate(found, found + 1, open_.end());
  } else {
    if (open_.size() == most_open_searches) {
      end(open_.front(), ended);
      open_.erase(open_.begin());
    }
    open_.push_back({.name = name, .first_name = std::string(file_name(failure.subject))});
    open_.back().absent.count = 0;
  }
  Search& search = open_.back();
  search.last_path = failure.subject;
  search.last_ns = time_ns;
  search.other_files_used = 0;
  if (failure.error == EACCES) {
    (search.denied.size() < most_denied_tries ? search.denied : ended)
        .push_back(std::move(failure));
    return;
  }
  std::string folder = folder_above(failure.subject);
  const bool is_new = search.tried.size() < most_counted_folders &&
                      search.tried.insert(std::hash<std::string>{}(folder)).second;
  if (is_new && search.folders.size() < most_listed_folders)
    search.folders.push_back(std::move(folder));
  if (search.absent.count == 0) {
    search.absent = std::move(failure);
  } else {
    search.absent.merge(std::move(failure));
  }
}

uint64_t Searches::take_success(const Attempt& success, uint64_t time_ns, Ended& ended) {
  uint64_t calls = 0;
  for (Search& search : open_) {
    if (success.kind != Attempt::Kind::look) ++search.other_files_used;
  }
  const auto found = std::ranges::find(open_, sought_name(success.subject), &Search::name);
  if (found != open_.end() && time_ns <= found->last_ns + longest_search_pause_ns) {
    // Seeing the very file that could not be used, or making one elsewhere, is not finding it.
    const bool is_found = found->last_path == success.subject
                              ? found->absent.count != 0 && found->absent.is_undone_by(success)
                              : success.kind <= Attempt::Kind::execute && !success.writes;
    if (is_found) {
      calls = found->absent.count + found->denied.size();
      open_.erase(found);
    }
  }
  end_stale(time_ns, ended);
  return calls;
}

void Searches::end(Search& search, Ended& ended) {
  for (Failure& denied : search.denied) ended.push_back(std::move(denied));
  Failure& absent = search.absent;
  if (absent.count == 0) return;
  if (const size_t tried = search.tried.size(); tried > 1) {
    absent.subject = search.first_name;
    absent.error = ENOENT;
    absent.cause = fmt::format("looked for in {}{} folders",
                               tried == most_counted_folders ? "at least " : "", tried);
    absent.folders = std::move(search.folders);
  }
  ended.push_back(std::move(absent));
}

void Searches::end_stale(uint64_t time_ns, Ended& ended) {
  for (auto search = open_.begin(); search != open_.end();) {
    if (search->other_files_used <= most_other_files_used &&
        time_ns <= search->last_ns + longest_search_pause_ns) {
      ++search;
      continue;
    }
    end(*search, ended);
    search = open_.erase(search);
  }
}

void Searches::end_all(Ended& ended) {
  for (Search& search : open_) end(search, ended);
  open_.clear();
}

}  // namespace pfx
