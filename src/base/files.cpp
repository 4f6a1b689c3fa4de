#include "pfx/base/files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <climits>
#include <memory>

#include "pfx/base/unique_fd.hpp"

namespace pfx {
namespace {

std::vector<std::string> list(const std::string& path, bool folders_only) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  if (!folder) return names;
  while (const dirent* entry = readdir(folder.get())) {
    const std::string_view name = entry->d_name;
    if (name == "." || name == ".." || (folders_only && entry->d_type != DT_DIR)) continue;
    names.emplace_back(name);
  }
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace

std::optional<std::string> read_file(const std::string& path) {
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string text;
  char block[4096];
  while (const ssize_t length = read(file.get(), block, sizeof block)) {
    if (length < 0) return std::nullopt;
    text.append(block, length);
  }
  return text;
}

std::string read_link(const std::string& path) {
  char target[PATH_MAX];
  const ssize_t length = readlink(path.c_str(), target, sizeof target);
  return {target, length < 0 ? 0 : static_cast<size_t>(length)};
}

std::vector<std::string> list_folder(const std::string& path) { return list(path, false); }

std::vector<std::string> list_subfolders(const std::string& path) { return list(path, true); }

std::vector<uint32_t> numbered_entries(const std::string& folder) {
  std::vector<uint32_t> numbers;
  for (const std::string& name : list_folder(folder)) {
    if (const auto number = to_number<uint32_t>(name)) numbers.push_back(*number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

std::string_view labelled_value(std::string_view text, std::string_view name) {
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(text.size(), line.size() + 1));
    if (!line.starts_with(name) || !line.substr(name.size()).starts_with(':')) continue;
    line.remove_prefix(std::min(line.size(), line.find_first_not_of(" \t", name.size() + 1)));
    return line;
  }
  return {};
}

void allow_most_open_files() {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

}  // namespace pfx
