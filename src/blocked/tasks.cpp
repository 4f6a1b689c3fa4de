#include "pfx/blocked/tasks.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <ctime>

#include "pfx/base/files.hpp"
#include "pfx/base/unique_fd.hpp"
#include "pfx/base/words.hpp"

namespace pfx {
namespace {

std::vector<uint32_t> numbers_in(std::string_view text) {
  std::vector<uint32_t> numbers;
  for (const std::string_view word : split(text, white_space)) {
    numbers.push_back(to_number<uint32_t>(word).value_or(0));
  }
  return numbers;
}

// The first line of the status file escapes backslashes and newlines.
std::string name_in(std::string_view status) {
  const std::string_view line = status.substr(0, status.find('\n'));
  std::string name;
  for (size_t at = std::string_view("Name:\t").size(); at < line.size(); at++) {
    const bool escaped = line[at] == '\\' && at + 1 < line.size();
    if (escaped) at++;
    name += escaped && line[at] == 'n' ? '\n' : line[at];
  }
  return name;
}

// The signals of a process's POSIX timers, but for those that count CPU time. The file does not
// tell which are set. Each has the lines "signal: 14/0", "notify: signal/pid.7" and "ClockID: 1".
uint64_t timer_signals(uint32_t pid) {
  uint64_t signals = 0;
  unsigned signal = 0;
  const std::string text = read_file(task_path(pid, "timers")).value_or("");
  for (const std::string_view line : split(text, "\n")) {
    const std::vector<std::string_view> words = split(line, " /");
    if (words.size() < 2) continue;
    if (words[0] == "signal:") signal = to_number<unsigned>(words[1]).value_or(0);
    if (words[0] == "notify:" && words[1] == "none") signal = 0;
    if (words[0] != "ClockID:" || signal - 1 >= 64) continue;
    const int clock = to_number<int>(words[1]).value_or(0);
    if (clock >= 0 && clock != CLOCK_PROCESS_CPUTIME_ID && clock != CLOCK_THREAD_CPUTIME_ID) {
      signals |= uint64_t{1} << (signal - 1);
    }
  }
  return signals;
}

}  // namespace

std::string task_path(uint32_t tid, std::string_view file) {
  return fmt::format("/proc/{}/{}", tid, file);
}

std::optional<TaskStatus> read_status(uint32_t tid) {
  const std::string text = read_file(task_path(tid, "status")).value_or("");
  const std::string_view state = labelled_value(text, "State");
  if (state.empty()) return std::nullopt;
  const auto number = [&text](std::string_view label) {
    return to_number<uint64_t>(labelled_value(text, label)).value_or(0);
  };
  TaskStatus status{
      .party = {static_cast<uint32_t>(number("Tgid")), tid, name_in(text)},
      .state = state.front(),
      .parent_pid = static_cast<uint32_t>(number("PPid")),
      .switches = switches_in(text),
      .caught_signals = to_number<uint64_t>(labelled_value(text, "SigCgt"), 16).value_or(0),
      .ids = numbers_in(labelled_value(text, "NSpid")),
      .group_ids = numbers_in(labelled_value(text, "NSpgid"))};
  if (status.ids.empty()) status.ids = {tid};  // a kernel without pid namespaces
  status.group_ids.resize(status.ids.size());
  return status;
}

std::optional<SleepingCall> read_sleeping_call(uint32_t tid) {
  return parse_sleeping_call(read_file(task_path(tid, "syscall")).value_or(""));
}

bool read_resident_memory(uint32_t tid, uint64_t address, std::span<std::byte> bytes) {
  constexpr uint64_t present = uint64_t{1} << 63;
  address = without_tag(address);
  const auto page_size = static_cast<uint64_t>(getpagesize());
  const UniqueFd pages(open(task_path(tid, "pagemap").c_str(), O_RDONLY | O_CLOEXEC));
  for (uint64_t page = address / page_size; page * page_size < address + bytes.size(); page++) {
    uint64_t entry = 0;
    if (pread(pages.get(), &entry, sizeof entry, static_cast<off_t>(page * sizeof entry)) < 0 ||
        (entry & present) == 0) {
      return false;
    }
  }
  const iovec here{bytes.data(), bytes.size()};
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const iovec there{reinterpret_cast<void*>(address), bytes.size()};
  return process_vm_readv(static_cast<pid_t>(tid), &here, 1, &there, 1, 0) == std::ssize(bytes);
}

void Tasks::index(const Census& census) {
  for (const Thread& thread : census.threads) {
    progress_++;
    by_id_[thread.tid] = &thread;
    by_inner_id_[thread.inner_tid].push_back(&thread);
    const auto [place, is_new] = by_exit_word_.try_emplace({thread.memory, thread.exit_word});
    place->second = is_new ? &thread : nullptr;
  }
}

const TaskStatus* Tasks::status(uint32_t tid) {
  progress_++;
  const auto [place, is_new] = statuses_.try_emplace(tid);
  std::optional<TaskStatus>& status = place->second;
  if (is_new) status = read_status(tid);
  return status ? &*status : nullptr;
}

const Tasks::Thread* Tasks::thread(uint32_t tid) const {
  const auto found = by_id_.find(tid);
  return found == by_id_.end() ? nullptr : found->second;
}

bool Tasks::has_ended(uint32_t tid) {
  progress_++;
  // An ending thread lets go of its memory well before its state shows that.
  return labelled_value(read_file(task_path(tid, "status")).value_or(""), "VmSize").empty();
}

bool Tasks::may_be_hidden(uint32_t id) {
  const auto [place, is_new] = hidden_ids_.try_emplace(id);
  if (is_new) place->second = census_taker_.may_be_hidden(id);
  return place->second;
}

const Tasks::Thread* Tasks::only_thread_with_exit_word(uint64_t memory, uint64_t address) const {
  const auto found = by_exit_word_.find({memory, address});
  return found == by_exit_word_.end() ? nullptr : found->second;
}

const std::vector<uint32_t>& Tasks::live_threads_of(uint32_t pid) {
  const auto [place, is_new] = live_threads_.try_emplace(pid);
  if (!is_new) return place->second;
  place->second = numbered_entries(task_path(pid, "task"));
  // A leader that has ended stays in the list.
  if (const TaskStatus* const leader = status(pid); leader != nullptr && leader->is_dead()) {
    std::erase(place->second, pid);
  }
  return place->second;
}

const std::vector<const TaskStatus*>& Tasks::children_of(uint32_t pid) {
  if (children_.empty()) {
    for (const uint32_t each : numbered_entries("/proc")) {
      if (const TaskStatus* child = status(each)) children_[child->parent_pid].push_back(child);
    }
  }
  return children_[pid];
}

bool Tasks::has_handled_timer(uint32_t pid) {
  const std::vector<uint32_t>& tids = live_threads_of(pid);
  const Thread* const any = tids.empty() ? nullptr : thread(tids.front());
  const TaskStatus* const process = status(pid);
  if (any == nullptr || process == nullptr) return false;
  const uint64_t alarm = any->has_alarm ? uint64_t{1} << (SIGALRM - 1) : 0;
  return (process->caught_signals & (alarm | timer_signals(pid))) != 0;
}

const std::vector<MappedRange>& Tasks::mappings_of(const Thread& thread) {
  progress_++;
  std::vector<MappedRange>& mappings = mappings_[thread.memory];
  if (mappings.empty())
    mappings = parse_mapped_ranges(read_file(task_path(thread.tid, "maps")).value_or(""));
  return mappings;
}

const MappedRange* Tasks::mapping_at(const Thread& thread, uint64_t address) {
  const std::vector<MappedRange>& mappings = mappings_of(thread);
  const auto found = std::ranges::upper_bound(mappings, address, {}, &MappedRange::end);
  return found != mappings.end() && found->start <= address ? &*found : nullptr;
}

}  // namespace pfx
