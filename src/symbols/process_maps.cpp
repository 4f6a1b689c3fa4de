#include "pfx/symbols/process_maps.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "pfx/base/error.hpp"
#include "pfx/base/files.hpp"
#include "pfx/base/words.hpp"
#include "pfx/records/layout.hpp"

namespace pfx {
namespace {

constexpr size_t max_namespace_members = 3;
constexpr uint64_t tidying_period_ns = 20'000'000;
// The execve's own record follows its EXEC record at once, unless it is not traced.
constexpr uint64_t exec_return_ns = 100'000'000;
constexpr int64_t second_ns = 1'000'000'000;

uint32_t mount_namespace_of(const std::string& task) {
  struct stat status {};
  const std::string path = fmt::format("/proc/{}/ns/mnt", task);
  return stat(path.c_str(), &status) == 0 ? static_cast<uint32_t>(status.st_ino) : 0;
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

void keep_files_open(FileAccess& access) {
  access.tell({.operation = FileOperation::keep_open, .handle = static_cast<uint64_t>(gettid())});
}

std::string map_files_link(uint32_t tid, uint64_t start, uint64_t end) {
  return fmt::format("/proc/{}/map_files/{:x}-{:x}", tid, start, end);
}

}  // namespace

ProcessMaps::ProcessMaps(const ProcessRuntimes::Tools& tools, const Tracker& tracker)
    : tools_(tools),
      access_(tools.access),
      tracker_(tracker),
      files_(access_),
      own_mount_namespace_(mount_namespace_of("self")) {}

void ProcessMaps::on_record(const pfx_header& header, Bytes record) {
  if (header.type == PFX_RECORD_MAPPING) {
    on_mapping(load<pfx_mapping>(record), as_text(bytes_after(record, sizeof(pfx_mapping))));
  } else if (header.type == PFX_RECORD_FILE_START) {
    files_.learn_start(load<pfx_file_start>(record).file,
                       bytes_after(record, sizeof(pfx_file_start)));
  }
}

void ProcessMaps::on_start(const TraceContext& /*context*/) { keep_files_open(access_); }

void ProcessMaps::on_thread(const Thread& thread, const Thread* parent, uint64_t /*time_ns*/) {
  if (!maps_.find(*thread.process)) {
    // Until its exec, a launched command is a copy of the tracer, which is of no interest.
    Maps& self = of(*thread.process) = {.has_all_mappings = is_launched(*thread.process)};
    const Maps* const inherited = parent ? maps_.find(*parent->process) : nullptr;
    if (inherited && inherited->generation == thread.generation) {
      self.program.space = inherited->program.space;
      self.has_all_mappings = inherited->has_all_mappings;
      self.mount_namespace = inherited->mount_namespace;
    }
  }
  on_thread_changed(thread);
}

void ProcessMaps::on_thread_changed(const Thread& thread) {
  Maps& self = of(*thread.process);
  self.move_to(thread.generation);
  self.inner_pid = thread.inner_pid;
  self.uid = thread.uid;
  if (thread.tid == thread.pid) self.start_ns = thread.start_ns;
  if (!self.has_all_mappings)
    read_from_proc(*thread.process, thread.tid, thread.process->exe_inode);
}

void ProcessMaps::on_exec(const Exec& exec) {
  Maps& self = of(*exec.thread->process);
  self = Maps{.before_exec = std::move(self.program),
              .exec_sequence = exec.sequence,
              .exec_ns = exec.time_ns,
              .has_all_mappings = true};
  recent_execs_.emplace_back(exec.time_ns, exec.thread->pid);
  on_thread_changed(*exec.thread);
}

void ProcessMaps::on_thread_end(const ThreadEnd& end) {
  if (end.last_of_process) maps_.erase(*end.thread->process);
}

ProcessMaps::Maps* ProcessMaps::find(uint32_t pid) {
  const Process* const process = tracker_.threads().find_process(pid);
  return process ? maps_.find(*process) : nullptr;
}

ProcessMaps::Program& ProcessMaps::program_of(const Process& process, const pfx_header& event) {
  Maps& self = of(process);
  const bool made_exec = scope_of(event) != RecordScope::thread && event.tid == event.pid &&
                         event.sequence == self.exec_sequence;
  if (made_exec) return updated(process, self.before_exec);
  return event.generation == self.generation ? updated(process, self.program) : unknown_program_;
}

std::span<Runtime* const> ProcessMaps::runtimes_now(const Process& process) {
  Program& program = of(process).program;
  program.batch = 0;
  return updated(process, program).runtimes.all();
}

ProcessMaps::Program& ProcessMaps::updated(const Process& process, Program& program) {
  if (std::exchange(program.batch, batch_) == batch_) return program;
  program.runtimes.update(process.pid, program.space, tools_);
  if (!program.runtimes.all().empty()) read_processes_.push_back(process.pid);
  return program;
}

void ProcessMaps::end_batch() {
  ++batch_;
  for (const uint32_t pid : std::exchange(read_processes_, {})) {
    if (Maps* maps = find(pid)) maps->program.runtimes.forget_memory();
  }
}

// The mappings of a process that is still unknown are read from /proc once it is known.
void ProcessMaps::on_mapping(const pfx_mapping& mapping, std::string_view paths) {
  const pfx_header& header = mapping.header;
  const Process* const process = tracker_.threads().find_process(header.pid);
  if (!process) return;
  Maps& self = of(*process);
  self.move_to(header.generation);
  self.mount_namespace = mapping.mount_namespace;
  if (mapping.kind == PFX_MAPPING_LOST) {
    self.program = {};
    self.has_all_mappings = false;
    return read_from_proc(*process, header.tid, mapping.file.inode);
  }

  const uint64_t page = std::max<uint64_t>(tracker_.start.page_size, 1);
  Region region{mapping.start, (mapping.end + page - 1) / page * page, mapping.offset};
  if (mapping.kind == PFX_MAPPING_NONE) {
    self.program.space.unmap(region.start, region.end);
    return self.program.runtimes.drop_unmapped(self.program.space);
  }
  if (mapping.kind == PFX_MAPPING_VDSO) {
    region.file = files_.vdso(header.tid, region.start, region.end);
  } else if (mapping.kind == PFX_MAPPING_FILE) {
    const FileClues clues{take_path(paths), take_path(paths),
                          map_files_link(header.tid, region.start, region.end),
                          roots_of(*process, header.tid)};
    region.file = files_.open(mapping.file, clues);
    if (!region.file->was_found && read_link(clues.roots.front()).empty()) explain_refusal(errno);
    self.program.runtimes.add(header.pid, region, tools_);
    if (header.flags & PFX_MAPPING_BY_EXEC) self.program.space.map_other_segments(region);
  } else if (!self.perf_map && std::exchange(self.perf_map_batch, batch_) != batch_) {
    open_perf_map(*process);
  }
  self.program.space.map(std::move(region));
}

// It reads the thread's own folder, since the process's is empty once its first thread has ended.
void ProcessMaps::read_from_proc(const Process& process, uint32_t tid, uint64_t exe_inode) {
  if (exe_inode == 0) return;
  Maps& self = of(process);
  self.has_all_mappings = true;
  const std::optional<std::string> maps =
      read_process_file(access_, fmt::format("/proc/{}/maps", tid));
  if (!maps) return explain_refusal(access_.last_error());
  const FilePlace exe{.path = fmt::format("/proc/{}/exe", tid)};
  const uint64_t program = access_.ask({FileOperation::inspect}, exe).reply.status.inode;
  if (static_cast<uint32_t>(program) != static_cast<uint32_t>(exe_inode)) {
    self.has_all_mappings = false;  // it has ended, or is another program by now
    return;
  }
  self.mount_namespace = mount_namespace_of(std::to_string(tid));
  const std::vector<std::string> roots = roots_of(process, tid);

  for (const MappedRange& range : parse_mapped_ranges(*maps)) {
    if (!range.is_executable) continue;
    Region region = open_range(range, tid, roots);
    self.program.runtimes.add(process.pid, region, tools_);
    self.program.space.map(std::move(region));
  }
}

Region ProcessMaps::open_range(const MappedRange& range, uint32_t tid,
                               const std::vector<std::string>& roots) {
  Region region{range.start, range.end, range.offset};
  if (range.path == "[vdso]") {
    region.file = files_.vdso(tid, range.start, range.end);
  } else if (range.inode != 0) {
    region.file =
        files_.open_by_inode(range.inode, range.device,
                             {range.path, {}, map_files_link(tid, range.start, range.end), roots});
  }
  return region;
}

void ProcessMaps::prepare(uint32_t pid) {
  const auto maps = read_process_file(access_, fmt::format("/proc/{}/maps", pid));
  ProcessRuntimes runtimes;
  for (const MappedRange& range : parse_mapped_ranges(maps.value_or(""))) {
    if (!range.is_executable || range.end - range.start < smallest_interpreter_bytes) continue;
    runtimes.add(pid, open_range(range, pid, {fmt::format("/proc/{}/root", pid), "/"}), tools_);
  }
}

void ProcessMaps::on_tick(uint64_t time_ns) {
  if (time_ns < next_tidying_ns_) return;
  next_tidying_ns_ = time_ns + tidying_period_ns;
  for (; !recent_execs_.empty() && recent_execs_.front().first + exec_return_ns < time_ns;
       recent_execs_.pop_front()) {
    const auto [exec_ns, pid] = recent_execs_.front();
    if (Maps* maps = find(pid); maps && maps->exec_ns == exec_ns) maps->before_exec = {};
  }
  std::erase_if(namespace_members_, [this](const auto& entry) {
    return std::ranges::none_of(entry.second, [this](uint32_t pid) { return find(pid); });
  });
  files_.tidy();
  // A tracer that is behind does not know which files are still mapped, and lets them all expire.
  if (time_ns + second_ns > clock_.now_ns()) keep_files_open(access_);
  if (access_.stalls() != 0 && !std::exchange(explained_stall_, true)) {
    notify("a file system does not answer; until it does, the frames of its files have no names");
  }
}

std::vector<std::string> ProcessMaps::roots_of(const Process& process, uint32_t tid) {
  std::vector<std::string> roots{fmt::format("/proc/{}/root", tid)};
  const uint32_t mount_namespace = of(process).mount_namespace;
  if (mount_namespace != own_mount_namespace_) {
    std::vector<uint32_t>& members = namespace_members_[mount_namespace];
    std::erase_if(members, [&](uint32_t pid) {
      return !find(pid) || find(pid)->mount_namespace != mount_namespace;
    });
    for (const uint32_t pid : members) {
      if (pid != process.pid) roots.push_back(fmt::format("/proc/{}/root", pid));
    }
    if (members.size() < max_namespace_members && std::ranges::count(members, process.pid) == 0)
      members.push_back(process.pid);
  }
  roots.emplace_back("/");
  return roots;
}

void ProcessMaps::open_perf_map(const Process& process) {
  Maps& self = of(process);
  std::vector<std::string> roots = roots_of(process, process.pid);
  if (self.mount_namespace != own_mount_namespace_) roots.pop_back();
  for (const std::string& root : roots) {
    auto found =
        ForeignFile::open(access_, {root, fmt::format("/tmp/perf-{}.map", self.inner_pid)});
    if (!found) continue;
    // Anyone may write to /tmp, and an earlier holder of the pid may have left its map there.
    const FileStatus& status = found->status();
    const int64_t started_s =
        (static_cast<int64_t>(self.start_ns) + tracker_.start.realtime_offset_ns) / second_ns;
    if ((status.owner != self.uid && status.owner != 0) || status.modified_s + 1 < started_s)
      return;
    found->hold({{roots.back(), found->place().path}});
    self.perf_map = std::make_unique<PerfMap>(std::move(found));
    self.perf_map->refresh();
    return;
  }
}

const PerfMap::Function* ProcessMaps::generated_function(const Process& process, uint64_t address) {
  Maps& self = of(process);
  if (std::exchange(self.perf_map_batch, batch_) != batch_) {
    self.perf_map ? self.perf_map->refresh() : open_perf_map(process);
  }
  const PerfMap::Function* function = self.perf_map ? self.perf_map->find(address) : nullptr;
  if (!function && self.program.space.find(address)) explain_unnamed_code(process.pid, self);
  return function;
}

void ProcessMaps::explain_unnamed_code(uint32_t pid, const Maps& self) {
  if (std::exchange(explained_unnamed_code_, true)) return;
  notify(
      fmt::format("[jit] frames of process {} have no names in its /tmp/perf-{}.map; "
                  "have the runtime write it, as 'node --perf-basic-prof' does",
                  pid, self.inner_pid));
}

// After a failure in /proc/PID.
void ProcessMaps::explain_refusal(int error) {
  if ((error != EACCES && error != EPERM) || std::exchange(explained_refusal_, true)) return;
  notify("symbols of another user's process need CAP_SYS_PTRACE; showing addresses instead");
}

}  // namespace pfx
