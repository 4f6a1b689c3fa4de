#include "pfx/session/input_guard.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "pfx/base/files.hpp"
#include "pfx/base/words.hpp"
#include "pfx/records/stream.hpp"
#include "pfx/store/reader.hpp"

namespace pfx {
namespace {

Error would_overwrite(std::string_view option, std::string_view what) {
  return Error{fmt::format("{0} would overwrite {1}; give {0} another file", option, what)};
}

// All zero if there is no such file.
struct stat status_of_named(const std::string& path, int dash_descriptor) {
  struct stat status {};
  path == "-" ? fstat(dash_descriptor, &status) : stat(path.c_str(), &status);
  return status;
}

uint64_t unix_time_of(const pfx_start& start) {
  return start.header.time_ns + start.realtime_offset_ns;
}

// Empty unless the file is a recording.
std::optional<uint64_t> start_of_recording(const std::string& path) try {
  if (path == "-") return std::nullopt;
  store::FileReader reader(store::open_recording(path), path);
  std::optional<uint64_t> start_ns;
  for_each_record(reader.next_records(), [&](const pfx_header& header, Bytes record) {
    if (header.type == PFX_RECORD_START && !start_ns)
      start_ns = unix_time_of(load<pfx_start>(record));
  });
  return start_ns.value_or(0);
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

InputGuard::InputGuard(const Config& config) {
  add("--record", config.store.record);
  const std::string& path = config.output.path;
  if (!config.output.per_thread) {
    add("-o", path);
    return;
  }
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  const std::string prefix = path.substr(folder.size()) + '.';
  for (const std::string& name : list_folder(folder + '.')) {
    if (name.starts_with(prefix) && to_number<uint32_t>(name.substr(prefix.size())))
      add("-o", folder + name);
  }
}

void InputGuard::add(std::string_view option, const std::string& path) {
  const struct stat status = status_of_named(path, STDOUT_FILENO);
  if (S_ISREG(status.st_mode)) outputs_.push_back({option, path, status});
}

void InputGuard::protect_recording(const std::string& path) {
  reads_pipe_ |= S_ISFIFO(status_of_named(path, STDIN_FILENO).st_mode);
  protect(path, "the recording that --replay reads");
}

void InputGuard::protect(const std::string& path, std::string_view what) const {
  const struct stat input = status_of_named(path, STDIN_FILENO);
  for (const OldOutput& output : outputs_) {
    if (output.status.st_dev == input.st_dev && output.status.st_ino == input.st_ino)
      throw would_overwrite(output.option, what);
  }
}

void InputGuard::protect_listed(LineFeed& list) {
  constexpr int wait_for_end_ms = 1000;
  const auto recording = std::ranges::find_if(outputs_, [](const OldOutput& output) {
    return start_of_recording(output.path).has_value();
  });
  if (recording == outputs_.end()) return;
  const std::vector<std::string> paths = list.look_ahead(wait_for_end_ms);
  for (const std::string& path : paths) protect_recording(path);
  // A list of pipes is a live merge, which goes on for as long as it likes.
  if (list.watch().fd < 0 || reads_pipe_) return;
  throw Error(fmt::format(
      "{0} would overwrite the recording {1}, which the list of --replay-from may yet name; remove "
      "it, or give {0} another file",
      recording->option, in_quotes(recording->path)));
}

void InputGuard::protect_piped(const pfx_start& start) const {
  for (const OldOutput& output : outputs_) {
    if (reads_pipe_ && start_of_recording(output.path) == unix_time_of(start))
      throw would_overwrite(output.option, "a recording of the trace that comes through the pipe");
  }
}

}  // namespace pfx
