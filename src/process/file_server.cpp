#include "pfx/process/file_server.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <system_error>
#include <thread>
#include <vector>

#include "pfx/base/bytes.hpp"
#include "pfx/base/on_leave.hpp"
#include "pfx/base/task_stat.hpp"
#include "pfx/base/unique_fd.hpp"

namespace pfx {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto longest_idle_hold = std::chrono::seconds(1);
constexpr auto longest_busy_hold = std::chrono::seconds(10);
constexpr auto expiry_period = std::chrono::milliseconds(200);
constexpr auto last_closes_wait = std::chrono::milliseconds(500);
constexpr int max_workers = 128;

// Finds a file without opening it: a traced program may have left a FIFO or a device there.
UniqueFd find(const std::string& root, const std::string& path, bool only_cached) {
  if (root.empty()) return UniqueFd(open(path.c_str(), O_PATH | O_CLOEXEC));
  const UniqueFd directory(open(root.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!directory) return {};
  open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  if (only_cached) how.resolve |= RESOLVE_CACHED;
  return UniqueFd(
      static_cast<int>(syscall(SYS_openat2, directory.get(), path.c_str(), &how, sizeof how)));
}

// What the kernel has cached, which is also what BPF saw. Returns an errno.
int inspect(const UniqueFd& found, FileStatus& status) {
  struct statx facts {};
  if (statx(found.get(), "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &facts) != 0) {
    return errno;
  }
  status = {.inode = facts.stx_ino,
            .size = facts.stx_size,
            .modified_s = facts.stx_mtime.tv_sec,
            .modified_ns = facts.stx_mtime.tv_nsec,
            .device = facts.stx_dev_major << 20 | facts.stx_dev_minor,
            .owner = facts.stx_uid,
            .is_public = (facts.stx_mode & S_IROTH) != 0};
  return S_ISREG(facts.stx_mode) ? 0 : EINVAL;
}

UniqueFd open_for_reading(const UniqueFd& found) {
  const std::string link = "/proc/self/fd/" + std::to_string(found.get());
  // Without O_NONBLOCK, a lease on the file would hold up the open.
  constexpr int flags = O_RDONLY | O_NONBLOCK | O_CLOEXEC;
  const int fd = open(link.c_str(), flags | O_NOATIME);
  return UniqueFd(fd < 0 && errno == EPERM ? open(link.c_str(), flags) : fd);
}

// Reading a file of these, such as /proc/kmsg, can take what was meant for another reader.
bool is_kernel_interface(const struct statfs& system) {
  return system.f_type == PROC_SUPER_MAGIC || system.f_type == SYSFS_MAGIC ||
         system.f_type == DEBUGFS_MAGIC || system.f_type == TRACEFS_MAGIC;
}

// Reads each run of pages that are in RAM. Returns which units of `bytes` it has filled.
uint64_t read_resident_pages(int memory, int page_map, uint64_t start, std::span<std::byte> bytes) {
  constexpr int present_bit = 63;
  const auto page_bytes = static_cast<uint64_t>(getpagesize());
  const size_t units = (bytes.size() + resident_unit - 1) / resident_unit;
  std::array<uint64_t, max_file_read_bytes / resident_unit + 1> pages{};
  const uint64_t first_page = start / page_bytes;
  const size_t page_count = (start % page_bytes + bytes.size() + page_bytes - 1) / page_bytes;
  if (pread(page_map, pages.data(), page_count * sizeof pages[0],
            static_cast<off_t>(first_page * sizeof pages[0])) <= 0) {
    return 0;
  }
  const auto is_present = [&](size_t unit) {
    const uint64_t page = (start % page_bytes + unit * resident_unit) / page_bytes;
    return pages.at(page) >> present_bit != 0;
  };
  uint64_t filled = 0;
  for (size_t first = 0, end = 0; first < units; first = end + 1) {
    for (end = first; end < units && is_present(end);) ++end;
    const uint64_t skip = first * resident_unit;
    const auto size = static_cast<ssize_t>(std::min(end * resident_unit, bytes.size()) - skip);
    if (size > 0 && pread(memory, &bytes[skip], size, static_cast<off_t>(start + skip)) == size) {
      filled |= (uint64_t{1} << end) - (uint64_t{1} << first);
    }
  }
  return filled;
}

// Appends the reply to read_ranges. Ranges that follow each other closely are read as one.
void read_ranges(int memory, int page_map, std::span<const MemoryRange> ranges,
                 std::vector<std::byte>& reply) {
  std::vector<std::byte> window(max_file_read_bytes);
  while (!ranges.empty()) {
    const uint64_t start = ranges[0].address - ranges[0].address % resident_unit;
    size_t count = 0, size = 0;
    for (; count < ranges.size(); ++count) {
      const uint64_t skip = ranges[count].address - start;
      if (skip > size + resident_unit || skip + ranges[count].size > window.size()) break;
      size = std::max(size, skip + ranges[count].size);
    }
    const uint64_t resident =
        read_resident_pages(memory, page_map, start, std::span(window).first(size));
    for (const MemoryRange& range : ranges.first(count)) {
      const Bytes bytes = Bytes(window).subspan(range.address - start, range.size);
      reply.push_back(
          static_cast<std::byte>(are_resident(resident, range.address - start, range.size)));
      reply.insert(reply.end(), bytes.begin(), bytes.end());
    }
    ranges = ranges.subspan(count);
  }
}

// Each request is served by whichever worker thread is free, and a new one is started whenever the
// last has been taken. The tracer sends a request only when it has given up on the one before, so a
// device that is still being worked on is a stuck one, and further requests for it fail at once.
class FileServer {
 public:
  explicit FileServer(int socket) : socket_(socket) {}

  [[noreturn]] void work();

 private:
  struct OpenFile {
    std::shared_ptr<UniqueFd> fd;
    uint32_t device = 0;
    Clock::time_point used_at;
  };
  struct Answer {
    FileReply reply;
    std::vector<std::byte> bytes;
  };
  using Lock = std::unique_lock<std::mutex>;

  void serve(const FileRequest& request, std::string_view place);
  int open_file(const FileRequest& request, std::string_view place, Answer& answer);
  int read_file(uint64_t handle, const FileRequest& request, Answer& answer);
  int read_memory(const FileRequest& request, std::string_view ranges, Answer& answer);
  OpenFile use(uint64_t handle);
  bool enter_device(uint32_t device);
  void leave_device(uint32_t device);
  // These five need the lock.
  void expire_files(Clock::time_point now);
  void add_worker();
  void close_file(uint64_t handle);
  void close_files_unused_since(Clock::time_point time);
  [[noreturn]] void end(Lock& lock);
  void close_queued(uint32_t device);

  const int socket_;
  std::mutex mutex_;
  int workers_ = 1;
  int free_workers_ = 1;
  std::map<uint64_t, OpenFile> files_;
  uint64_t last_handle_ = 0;
  Clock::time_point kept_at_ = Clock::now();
  Clock::time_point tracer_active_at_;
  uint32_t asking_thread_ = 0;
  Clock::time_point next_expiry_;
  std::set<uint32_t> busy_devices_;
  // A close can hang too, so each device that has files to close has a thread for them.
  std::map<uint32_t, std::vector<std::shared_ptr<UniqueFd>>> closing_;
  std::condition_variable closed_;
};

template <typename Work>
bool start_thread(Work work) {
  try {
    std::thread(std::move(work)).detach();
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

void FileServer::work() {
  std::vector<std::byte> message(sizeof(FileRequest) + max_file_place_bytes);
  for (;;) {
    const ssize_t length = recv(socket_, message.data(), message.size(), 0);
    const bool tracer_left = length == 0 || (length < 0 && errno != EAGAIN && errno != EINTR);
    const auto request = load<FileRequest>(message);
    const Clock::time_point now = Clock::now();
    Lock lock(mutex_);
    if (tracer_left) end(lock);
    if (length > 0 && request.operation == FileOperation::keep_open) {
      kept_at_ = now;
      asking_thread_ = static_cast<uint32_t>(request.handle);
    } else if (length > 0 && request.operation == FileOperation::close) {
      close_file(request.handle);
    } else if (length > 0) {
      if (--free_workers_ == 0) add_worker();
      lock.unlock();
      serve(request, as_text(Bytes(message).first(length).subspan(sizeof request)));
      lock.lock();
      ++free_workers_;
    }
    if (length > 0) tracer_active_at_ = now;
    if (now >= next_expiry_) expire_files(now);
  }
}

// A tracer that is busy, as with a large program's symbols, will soon want the files of processes
// that have ended meanwhile. One that is stopped, or waits for its output, may never.
void FileServer::expire_files(Clock::time_point now) {
  next_expiry_ = now + expiry_period;
  if (files_.empty() || now < kept_at_ + expiry_period) return;
  const auto tracer = read_task_stat(getppid(), asking_thread_);
  if (tracer && tracer->state == 'R') tracer_active_at_ = now;
  if (now > tracer_active_at_ + longest_idle_hold || now > kept_at_ + longest_busy_hold) {
    close_files_unused_since(now - longest_idle_hold);
  }
}

void FileServer::add_worker() {
  if (workers_ == max_workers || !start_thread([this] { work(); })) return;
  ++workers_;
  ++free_workers_;
}

void FileServer::serve(const FileRequest& request, std::string_view place) {
  Answer answer{{.serial = request.serial}, {}};
  FileReply& reply = answer.reply;
  const bool reads_memory = request.operation == FileOperation::read_resident ||
                            request.operation == FileOperation::read_ranges;
  const bool opens = request.operation != FileOperation::read && !reads_memory;
  if (opens) reply.error = open_file(request, place, answer);
  if (reads_memory) {
    reply.error = read_memory(request, place, answer);
  } else if (reply.error == 0 && request.size != 0) {
    reply.error = read_file(opens ? reply.handle : request.handle, request, answer);
  }
  answer.bytes.insert(answer.bytes.begin(), bytes_of(reply).begin(), bytes_of(reply).end());
  send(socket_, answer.bytes.data(), answer.bytes.size(), MSG_NOSIGNAL);
}

int FileServer::open_file(const FileRequest& request, std::string_view place, Answer& answer) {
  const std::string root(place.substr(0, place.find('\0')));
  const std::string path(place.substr(root.size() + 1));
  const UniqueFd found = find(root, path, request.operation == FileOperation::open_cached);
  FileStatus& status = answer.reply.status;
  if (const int error = found ? inspect(found, status) : errno) return error;
  if (request.operation == FileOperation::inspect) return 0;

  if (!enter_device(status.device)) return ETIMEDOUT;
  const OnLeave leave([&] { leave_device(status.device); });
  struct statfs system {};
  fstatfs(found.get(), &system);
  if (!root.empty() && is_kernel_interface(system)) return EINVAL;
  status.has_made_up_ids =
      system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC;
  UniqueFd file = open_for_reading(found);
  if (!file) return errno;
  const Lock lock(mutex_);
  answer.reply.handle = ++last_handle_;
  files_[last_handle_] = {std::make_shared<UniqueFd>(std::move(file)), status.device, Clock::now()};
  return 0;
}

// Without a descriptor if the handle has been closed.
FileServer::OpenFile FileServer::use(uint64_t handle) {
  const Lock lock(mutex_);
  const auto found = files_.find(handle);
  if (found == files_.end()) return {};
  found->second.used_at = Clock::now();
  return found->second;
}

int FileServer::read_memory(const FileRequest& request, std::string_view ranges, Answer& answer) {
  const OpenFile memory = use(request.handle), page_map = use(request.page_map);
  if (!memory.fd || !page_map.fd) return EBADF;
  if (!enter_device(memory.device)) return ETIMEDOUT;
  const OnLeave leave([&] { leave_device(memory.device); });
  if (request.operation == FileOperation::read_ranges) {
    std::vector<MemoryRange> wanted(request.size);
    ranges.copy(reinterpret_cast<char*>(wanted.data()), wanted.size() * sizeof(MemoryRange));
    read_ranges(memory.fd->get(), page_map.fd->get(), wanted, answer.bytes);
    return 0;
  }
  answer.bytes.resize(request.size);
  answer.reply.resident =
      read_resident_pages(memory.fd->get(), page_map.fd->get(), request.offset, answer.bytes);
  if (answer.reply.resident == 0) answer.bytes.clear();
  return 0;
}

int FileServer::read_file(uint64_t handle, const FileRequest& request, Answer& answer) {
  const OpenFile file = use(handle);
  if (!file.fd) return EBADF;
  if (!enter_device(file.device)) return ETIMEDOUT;
  const OnLeave leave([&] { leave_device(file.device); });
  answer.bytes.resize(request.size);
  size_t filled = 0;
  // A file in /proc comes a page at a time.
  for (ssize_t got = 1; got > 0 && filled < request.size; filled += got) {
    got = pread(file.fd->get(), &answer.bytes[filled], request.size - filled,
                static_cast<off_t>(request.offset + filled));
    if (got < 0 && filled == 0) return errno;
    got = std::max<ssize_t>(got, 0);
  }
  answer.bytes.resize(filled);
  return 0;
}

bool FileServer::enter_device(uint32_t device) {
  const Lock lock(mutex_);
  return busy_devices_.insert(device).second;
}

void FileServer::leave_device(uint32_t device) {
  const Lock lock(mutex_);
  busy_devices_.erase(device);
}

void FileServer::close_file(uint64_t handle) {
  auto file = files_.extract(handle);
  if (!file) return;
  const uint32_t device = file.mapped().device;
  const auto [queue, is_new] = closing_.try_emplace(device);
  queue->second.push_back(std::move(file.mapped().fd));
  if (is_new && !start_thread([this, device] { close_queued(device); })) closing_.erase(queue);
}

void FileServer::close_queued(uint32_t device) {
  Lock lock(mutex_);
  while (!closing_[device].empty()) {
    auto files = std::exchange(closing_[device], {});
    lock.unlock();
    files.clear();
    lock.lock();
  }
  closing_.erase(device);
  closed_.notify_all();
}

void FileServer::close_files_unused_since(Clock::time_point time) {
  for (auto next = files_.begin(); next != files_.end();) {
    const auto file = next++;
    if (file->second.used_at < time) close_file(file->first);
  }
}

// A stuck thread would keep the whole table of descriptors alive, so they are closed one by one.
void FileServer::end(Lock& lock) {
  close_files_unused_since(Clock::time_point::max());
  closed_.wait_for(lock, last_closes_wait, [this] { return closing_.empty(); });
  _exit(0);
}

// The server may outlive the tracer, so it keeps neither its pipes, its terminal nor its folder.
void leave_the_tracer(int socket) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  setsid();
  prctl(PR_SET_NAME, "pfx-files");
  if (dup2(socket, STDIN_FILENO) < 0 || chdir("/") != 0) _exit(1);
  syscall(SYS_close_range, STDIN_FILENO + 1, ~0U, 0);
  allow_most_open_files();
}

}  // namespace

void serve_files(int socket) {
  leave_the_tracer(socket);
  const timeval period{0, std::chrono::microseconds(expiry_period).count()};
  setsockopt(STDIN_FILENO, SOL_SOCKET, SO_RCVTIMEO, &period, sizeof period);
  FileServer(STDIN_FILENO).work();
}

}  // namespace pfx
