#include "pfx/symbols/process_maps.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <cinttypes>
#include <cstdio>

#include "pfx/base/error.hpp"
#include "pfx/base/files.hpp"

#include "pfx/symbols/foreign_files.hpp"

namespace pfx {
namespace {

constexpr size_t max_roots = 4;
constexpr uint64_t perf_map_refresh_ns = 1'000'000;
constexpr int64_t second_ns = 1'000'000'000;

uint64_t inode_at(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 ? status.st_ino : 0;
}

// Takes a list of names, the last first, off the front.
std::string take_path(std::string_view& names) {
  std::string path;
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find('\0'));
    names.remove_prefix(std::min(name.size() + 1, names.size()));
    if (name.empty()) return path;
    path.insert(0, name).insert(0, 1, '/');
  }
  return path.empty() ? path : "..." + path;
}

std::string map_files_link(uint32_t tid, uint64_t start, uint64_t end) {
  return fmt::format("/proc/{}/map_files/{:x}-{:x}", tid, start, end);
}

}  // namespace

ProcessMaps::ProcessMaps()
    : own_mount_namespace_(static_cast<uint32_t>(inode_at("/proc/self/ns/mnt"))) {}

void ProcessMaps::on_record(const pfx_header& header, Bytes record) {
  const auto after = [&](size_t size) { return record.subspan(std::min(size, record.size())); };
  switch (header.type) {
    case PFX_RECORD_START:
      start_ = load<pfx_start>(record);
      // Until its exec, a launched command is a copy of the tracer, which is of no interest.
      if (header.flags & PFX_START_LAUNCHED) process(header.pid).has_all_mappings = true;
      break;
    case PFX_RECORD_THREAD:
    case PFX_RECORD_EXEC:
      return on_thread(load<pfx_thread>(record));
    case PFX_RECORD_EXIT:
      if (header.flags & PFX_EXIT_LAST_THREAD) processes_.erase(header.pid);
      break;
    case PFX_RECORD_MAPPING:
      return on_mapping(load<pfx_mapping>(record), as_text(after(sizeof(pfx_mapping))));
    case PFX_RECORD_FILE_START:
      return files_.learn_start(load<pfx_file_start>(record).file, after(sizeof(pfx_file_start)));
    default:
      break;
  }
}

void ProcessMaps::on_thread(const pfx_thread& thread) {
  const pfx_header& header = thread.header;
  Process& self = process(header.pid);
  if (header.type == PFX_RECORD_EXEC) {
    self = Process{.space_before_exec = std::move(self.space),
                   .exec_sequence = header.sequence,
                   .has_all_mappings = true};
  } else if (header.flags & PFX_THREAD_FORKED && header.tid == header.pid) {
    const auto parent = processes_.find(thread.related_pid);
    self = {};
    if (parent != processes_.end() && parent->second.generation == header.generation) {
      self.space = parent->second.space;
      self.has_all_mappings = parent->second.has_all_mappings;
      self.mount_namespace = parent->second.mount_namespace;
    }
  } else if (self.generation != 0 && self.generation != header.generation) {
    self = {};  // it made an exec while it was not traced
  }
  self.generation = header.generation;
  self.inner_pid = thread.inner_pid;
  self.uid = thread.uid;
  if (header.tid == header.pid) self.start_ns = thread.start_ns;
  if (!self.has_all_mappings) read_from_proc(thread, self);
}

void ProcessMaps::on_mapping(const pfx_mapping& mapping, std::string_view paths) {
  const pfx_header& header = mapping.header;
  if (header.pid == 0) return;
  Process& self = process(header.pid);
  // The record of its exec was lost.
  if (self.generation != 0 && self.generation != header.generation) {
    self = Process{.generation = header.generation};
  }
  self.mount_namespace = mapping.mount_namespace;
  const uint64_t page = std::max<uint64_t>(start_.page_size, 1);
  Region region{mapping.start, (mapping.end + page - 1) / page * page, mapping.offset};
  if (mapping.kind == PFX_MAPPING_NONE) return self.space.unmap(region.start, region.end);
  if (mapping.kind == PFX_MAPPING_VDSO) {
    region.file = files_.vdso(header.tid, region.start, region.end);
  } else if (mapping.kind == PFX_MAPPING_FILE) {
    const FileClues clues{take_path(paths), take_path(paths),
                          map_files_link(header.tid, region.start, region.end),
                          roots_of(header.pid, header.tid)};
    region.file = files_.open(mapping.file, clues);
    if (!region.file->was_found && inode_at(clues.roots.front()) == 0) explain_refusal();
    if (header.flags & PFX_MAPPING_BY_EXEC) self.space.map_other_segments(region);
  } else if (!self.perf_map) {
    open_perf_map(header.pid, self);
  }
  self.space.map(std::move(region));
}

void ProcessMaps::read_from_proc(const pfx_thread& thread, Process& self) {
  if (thread.exe_inode == 0) return;
  self.has_all_mappings = true;
  // The thread's own folder, since the process's is empty once its first thread has ended.
  const uint32_t tid = thread.header.tid;
  const std::optional<std::string> maps = read_file(fmt::format("/proc/{}/maps", tid));
  if (!maps) return explain_refusal();
  const uint64_t program = inode_at(fmt::format("/proc/{}/exe", tid));
  if (static_cast<uint32_t>(program) != static_cast<uint32_t>(thread.exe_inode)) {
    self.has_all_mappings = false;  // it has ended, or is another program by now
    return;
  }
  self.mount_namespace = static_cast<uint32_t>(inode_at(fmt::format("/proc/{}/ns/mnt", tid)));
  const std::vector<std::string> roots = roots_of(thread.header.pid, tid);

  for (size_t at = 0, end = 0; (end = maps->find('\n', at)) != std::string::npos; at = end + 1) {
    const std::string line = maps->substr(at, end - at);
    Region region;
    char executable = 0;
    unsigned major = 0, minor = 0;
    uint64_t inode = 0;
    int path_start = 0;
    if (std::sscanf(line.c_str(),
                    "%" SCNx64 "-%" SCNx64 " %*2c%c%*c %" SCNx64 " %x:%x %" SCNu64 " %n",
                    &region.start, &region.end, &executable, &region.offset, &major, &minor, &inode,
                    &path_start) != 7 ||
        executable != 'x') {
      continue;
    }
    std::string_view path = std::string_view(line).substr(static_cast<size_t>(path_start));
    if (constexpr std::string_view mark = " (deleted)"; path.ends_with(mark)) {
      path.remove_suffix(mark.size());
    }
    if (path == "[vdso]") {
      region.file = files_.vdso(tid, region.start, region.end);
    } else if (inode != 0) {
      region.file = files_.open_by_inode(
          inode, major << 20 | minor,
          {std::string(path), {}, map_files_link(tid, region.start, region.end), roots});
    }
    self.space.map(std::move(region));
  }
}

std::vector<std::string> ProcessMaps::roots_of(uint32_t pid, uint32_t tid) {
  std::vector<std::string> roots{fmt::format("/proc/{}/root", tid)};
  const uint32_t mount_namespace = process(pid).mount_namespace;
  if (mount_namespace != own_mount_namespace_) {
    // The oldest are the likeliest to outlive a short-lived neighbour.
    std::vector<std::pair<uint64_t, uint32_t>> neighbours;
    for (const auto& [other_pid, other] : processes_) {
      if (other_pid != pid && other.mount_namespace == mount_namespace) {
        neighbours.emplace_back(other.start_ns, other_pid);
      }
    }
    std::ranges::sort(neighbours);
    for (const auto& [start_ns, other_pid] : neighbours) {
      if (roots.size() < max_roots) roots.push_back(fmt::format("/proc/{}/root", other_pid));
    }
  }
  roots.emplace_back("/");
  return roots;
}

void ProcessMaps::open_perf_map(uint32_t pid, Process& self) {
  std::vector<std::string> roots = roots_of(pid, pid);
  if (self.mount_namespace != own_mount_namespace_) roots.pop_back();
  for (const std::string& root : roots) {
    const UniqueFd found = find_regular_file(root, fmt::format("/tmp/perf-{}.map", self.inner_pid));
    struct stat status {};
    if (!found || fstat(found.get(), &status) != 0) continue;
    // Anyone may write to /tmp, and an earlier holder of the pid may have left its map there.
    const int64_t started_s =
        (static_cast<int64_t>(self.start_ns) + start_.realtime_offset_ns) / second_ns;
    if ((status.st_uid != self.uid && status.st_uid != 0) || status.st_mtime + 1 < started_s)
      return;
    self.perf_map = std::make_unique<PerfMap>(open_for_reading(found));
    return;
  }
}

const PerfMap::Function* ProcessMaps::generated_function(uint32_t pid, uint64_t address,
                                                         uint64_t time_ns) {
  Process& self = process(pid);
  const bool is_due = time_ns >= self.perf_map_checked_ns + perf_map_refresh_ns;
  if (is_due) self.perf_map_checked_ns = time_ns;
  if (is_due && !self.perf_map) open_perf_map(pid, self);
  if (!self.perf_map) return nullptr;
  if (is_due || !self.perf_map->find(address)) self.perf_map->refresh();
  return self.perf_map->find(address);
}

// After a failure in /proc/PID.
void ProcessMaps::explain_refusal() {
  if ((errno != EACCES && errno != EPERM) || std::exchange(explained_refusal_, true)) return;
  notify("symbols of another user's process need CAP_SYS_PTRACE; showing addresses instead");
}

}  // namespace pfx
