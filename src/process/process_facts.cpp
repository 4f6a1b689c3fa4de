#include "pfx/process/process_facts.hpp"

#include <fcntl.h>
#include <unistd.h>
#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <ctime>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

#include "pfx/base/task_stat.hpp"
#include "pfx/base/unique_fd.hpp"
#include "pfx/base/values.hpp"

namespace pfx {
namespace {

// A child sets its title soon after the fork, or else execs. Later reads come ever more rarely.
constexpr uint64_t first_read_after_fork_ns = 20 * millisecond_ns;
constexpr uint64_t never = UINT64_MAX;
constexpr auto longest_wait_at_end = std::chrono::milliseconds(200);

// One byte more than is kept, to tell whether there are more.
std::string read_command_line(uint32_t pid) {
  const std::string path = "/proc/" + std::to_string(pid) + "/cmdline";
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text(PFX_COMMAND_BYTES + 1, '\0');
  text.resize(std::max<ssize_t>(read(file.get(), text.data(), text.size()), 0));
  return text;
}

}  // namespace

class ProcessFactFinder::Reader {
 public:
  struct Answer {
    uint32_t generation = 0;
    std::string command_line;
    uint32_t parent_pid = 0;
  };

  void ask(uint32_t pid, uint32_t generation) {
    const std::scoped_lock lock(mutex_);
    questions_[pid] = generation;
    changed_.notify_all();
  }

  void cancel(uint32_t pid) {
    const std::scoped_lock lock(mutex_);
    questions_.erase(pid);
  }

  std::map<uint32_t, Answer> take_answers() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(answers_, {});
  }

  void wait_briefly() {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, longest_wait_at_end, [&] { return questions_.empty() && !reading_; });
  }

  void stop() {
    const std::scoped_lock lock(mutex_);
    stopped_ = true;
    changed_.notify_all();
  }

  void run() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return stopped_ || !questions_.empty(); });
      if (stopped_) return;
      const auto question = questions_.extract(questions_.begin());
      reading_ = true;
      lock.unlock();
      std::string command_line = read_command_line(question.key());
      const TaskStat stat = read_task_stat(question.key(), question.key()).value_or(TaskStat{});
      lock.lock();
      reading_ = false;
      answers_[question.key()] = {question.mapped(), std::move(command_line), stat.parent_pid};
      changed_.notify_all();
    }
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<uint32_t, uint32_t> questions_;  // generations, by pid
  std::map<uint32_t, Answer> answers_;
  bool reading_ = false;
  bool stopped_ = false;
};

ProcessFactFinder::ProcessFactFinder(RecordSink& next)
    : next_(next), reader_(std::make_shared<Reader>()) {
  // The new thread inherits this mask, and so never takes a signal that is meant for the tracer.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::thread([reader = reader_] { reader->run(); }).detach();
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

ProcessFactFinder::~ProcessFactFinder() { reader_->stop(); }

void ProcessFactFinder::on_records(Bytes records) {
  const std::byte* unsent = records.data();
  for_each_record(records, [&](const pfx_header& header, Bytes record) {
    if (header.type == PFX_RECORD_CALL || header.type == PFX_RECORD_START) return;
    watch(header);
    if (header.type == PFX_RECORD_END) {
      ask_for_due_commands(header.time_ns);
      reader_->wait_briefly();
      add_cpu_times(header.time_ns);
    } else if (header.type == PFX_RECORD_TICK && header.time_ns >= next_scan_ns_) {
      next_scan_ns_ = header.time_ns + 2 * first_read_after_fork_ns;
      ask_for_due_commands(header.time_ns);
    } else if (header.type != PFX_RECORD_EXIT) {
      return;
    }
    add_commands(header.time_ns);
    if (header.type == PFX_RECORD_EXIT && header.flags & PFX_EXIT_LAST_THREAD) {
      processes_.erase(header.pid);
      reader_->cancel(header.pid);
    }
    if (added_.empty()) return;
    next_.on_records({unsent, record.data()});
    next_.on_records(added_);
    added_.clear();
    unsent = record.data();
  });
  next_.on_records({unsent, records.data() + records.size()});
}

void ProcessFactFinder::watch(const pfx_header& header) {
  if (header.type == PFX_RECORD_EXEC || header.type == PFX_RECORD_COMMAND) {
    processes_[header.pid] = {header.generation, header.time_ns, never};
  } else if (header.type == PFX_RECORD_THREAD) {
    const bool forked = header.flags & PFX_THREAD_FORKED && header.tid == header.pid;
    if (!forked && processes_.contains(header.pid)) return;
    processes_[header.pid] = {header.generation, header.time_ns,
                              header.time_ns + first_read_after_fork_ns};
    if (!forked) reader_->ask(header.pid, header.generation);
  }
}

void ProcessFactFinder::ask_for_due_commands(uint64_t now_ns) {
  for (auto& [pid, process] : processes_) {
    if (process.next_read_ns > now_ns) continue;
    process.next_read_ns = now_ns + (now_ns - process.since_ns);
    reader_->ask(pid, process.generation);
  }
}

void ProcessFactFinder::add_commands(uint64_t now_ns) {
  for (const auto& [pid, answer] : reader_->take_answers()) {
    const auto found = processes_.find(pid);
    if (found == processes_.end() || answer.command_line.empty()) continue;
    Watched& process = found->second;
    const size_t hash = std::hash<std::string>{}(answer.command_line);
    if (process.generation != answer.generation || process.next_read_ns == never ||
        std::exchange(process.command_hash, hash) == hash) {
      continue;
    }
    const size_t length = answer.command_line.size();
    const auto copied = static_cast<uint16_t>(std::min<size_t>(length, PFX_COMMAND_BYTES));
    const pfx_header header{
        .pid = pid, .tid = pid, .generation = answer.generation, .time_ns = now_ns};
    append_record(added_, static_cast<pfx_record_type>(PFX_RECORD_COMMAND),
                  pfx_command{header, copied, length > copied, answer.parent_pid},
                  std::as_bytes(std::span(answer.command_line).first(copied)));
  }
}

void ProcessFactFinder::add_cpu_times(uint64_t now_ns) {
  for (const auto& [pid, process] : processes_) {
    clockid_t clock{};
    timespec used{};
    if (clock_getcpuclockid(static_cast<pid_t>(pid), &clock) != 0) continue;
    if (clock_gettime(clock, &used) != 0) continue;
    const pfx_header header{
        .pid = pid, .tid = pid, .generation = process.generation, .time_ns = now_ns};
    append_record(added_, static_cast<pfx_record_type>(PFX_RECORD_CPU_TIME),
                  pfx_cpu_time{header, used.tv_sec * second_ns + used.tv_nsec});
  }
}

void note_process_fact(Process& process, Bytes record) {
  const auto command = load<pfx_command>(record);
  if (command.header.generation != process.generation || record.size() < sizeof command) return;
  if (command.header.type == PFX_RECORD_CPU_TIME) {
    process.cpu_ns = load<pfx_cpu_time>(record).cpu_ns;
    return;
  }
  const size_t copied = std::min<size_t>(command.copied, PFX_COMMAND_BYTES);
  process.command_line = as_text(record.subspan(sizeof command)).substr(0, copied);
  process.command_is_cut = command.is_cut != 0;
  if (process.parent_pid == 0) process.parent_pid = command.parent_pid;
}

void inherit_command_line(Process& child, const Process& parent) {
  if (child.key == parent.key) return;
  child.command_line = parent.command_line;
  child.command_is_cut = parent.command_is_cut;
}

}  // namespace pfx
