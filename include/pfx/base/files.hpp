// Reading small files and folders, as in /proc and /sys, where anything may vanish at any time.
#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pfx {

// Nothing, with errno set, if it cannot be read.
std::optional<std::string> read_file(const std::string& path);
// Empty if it is no symbolic link.
std::string read_link(const std::string& path);
// Sorted names, without "." and "..". Empty if it cannot be read.
std::vector<std::string> list_folder(const std::string& path);
std::vector<std::string> list_subfolders(const std::string& path);
// The numbers among the names in a folder, rising.
std::vector<uint32_t> numbered_entries(const std::string& folder);

// Raises this process's limit of open files as far as it may.
void allow_most_open_files();

// The number that the whole of `text` spells.
template <typename T>
std::optional<T> to_number(std::string_view text, int base = 10) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// The value on the "name: value" line of a file such as /proc/PID/status; empty if there is none.
std::string_view labelled_value(std::string_view text, std::string_view name);

}  // namespace pfx
