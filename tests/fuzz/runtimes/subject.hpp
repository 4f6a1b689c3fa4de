// A real program whose threads all wait, as the tracer would find it.
#pragma once

#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <bit>
#include <cinttypes>
#include <cstdio>
#include <thread>

#include "pfx/base/error.hpp"
#include "pfx/base/files.hpp"
#include "pfx/base/words.hpp"
#include "pfx/symbols/runtime.hpp"

namespace pfx::fuzzing {

// Each page stays as it was when it was first read.
class SubjectMemory final : public ProcessMemory {
 public:
  explicit SubjectMemory(pid_t pid) : pid_(pid) {}

  bool read(uint64_t address, std::span<std::byte> bytes) override {
    while (!bytes.empty()) {
      const uint64_t skip = address % page_bytes, size = std::min(bytes.size(), page_bytes - skip);
      const std::vector<std::byte>& page = page_at(address - skip);
      if (page.empty()) return false;
      std::memcpy(bytes.data(), &page[skip], size);
      address += size;
      bytes = bytes.subspan(size);
    }
    return true;
  }

 private:
  static constexpr size_t page_bytes = 4096, max_kept_pages = 1 << 15;

  const std::vector<std::byte>& page_at(uint64_t address) {
    if (pages_.size() > max_kept_pages) pages_.clear();
    const auto [page, is_new] = pages_.try_emplace(address);
    if (is_new) {
      std::vector<std::byte> bytes(page_bytes);
      const iovec to{bytes.data(), page_bytes}, from{std::bit_cast<void*>(address), page_bytes};
      if (process_vm_readv(pid_, &to, 1, &from, 1, 0) > 0) page->second = std::move(bytes);
    }
    return page->second;
  }

  pid_t pid_;
  std::unordered_map<uint64_t, std::vector<std::byte>> pages_;
};

struct SubjectThread {
  uint32_t tid = 0;
  Registers registers;
  pfx_sleeper sleeper{};
  std::vector<std::byte> stack;  // from the stack pointer on
};

// The program prints one line when its threads are in place, and ends when its input does.
class Subject {
 public:
  Subject(FileAccess& access, const char* command)
      : files(access), pid(start(command)), memory(pid) {
    wait_until_asleep();
    for (const uint32_t tid : tids()) take_registers(tid);
    wait_until_asleep();
    for (SubjectThread& thread : threads) take_stack(thread);
    map_code();
  }

  MappedFiles files;
  std::string first_line;
  const pid_t pid;
  SubjectMemory memory;
  std::vector<SubjectThread> threads;
  AddressSpace space;

 private:
  static constexpr size_t max_stack_bytes = 32 << 10;

  std::vector<uint32_t> tids() const { return numbered_entries(fmt::format("/proc/{}/task", pid)); }
  static std::string status_of(uint32_t tid) {
    return read_file(fmt::format("/proc/{}/status", tid)).value_or("");
  }

  pid_t start(const char* command) {
    std::array<int, 2> input{}, output{};
    if (pipe2(input.data(), O_CLOEXEC) < 0 || pipe2(output.data(), O_CLOEXEC) < 0)
      throw Error("cannot make pipes");
    const pid_t child = fork();
    if (child == 0) {
      dup2(input[0], STDIN_FILENO);
      dup2(output[1], STDOUT_FILENO);
      execlp("sh", "sh", "-c", fmt::format("exec {}", command).c_str(), nullptr);
      _exit(1);
    }
    close(input[0]);
    close(output[1]);
    for (char next = 0; read(output[0], &next, 1) == 1; first_line += next) {
      if (next == '\n') return child;
    }
    throw Error(fmt::format("'{}' printed no line", command));
  }

  // A thread that waits for the GIL sleeps too, but not for long.
  void wait_until_asleep() const {
    const auto sleeps = [](uint32_t tid) {
      return labelled_value(status_of(tid), "State").starts_with('S');
    };
    for (int in_a_row = 0; in_a_row < 10;) {
      std::this_thread::sleep_for(std::chrono::milliseconds(3));
      if (waitpid(pid, nullptr, WNOHANG) != 0) throw Error("the program has ended");
      in_a_row = std::ranges::all_of(tids(), sleeps) ? in_a_row + 1 : 0;
    }
  }

  // It runs on afterwards, since a runtime may check that the thread still sleeps.
  void take_registers(uint32_t tid) {
    const auto id = static_cast<pid_t>(tid);
    user_regs_struct saved{};
    iovec to{&saved, sizeof saved};
    if (ptrace(PTRACE_SEIZE, id, 0, 0) < 0 || ptrace(PTRACE_INTERRUPT, id, 0, 0) < 0 ||
        waitpid(id, nullptr, __WALL) != id || ptrace(PTRACE_GETREGSET, id, NT_PRSTATUS, &to) < 0) {
      if (errno == ESRCH || status_of(tid).empty()) return;  // it has just ended
      throw Error("cannot read the program's registers; is ptrace allowed?");
    }
    SubjectThread& thread = threads.emplace_back(SubjectThread{tid});
#ifdef __x86_64__
    thread.sleeper.thread_pointer = saved.fs_base;
    const Bytes pt_regs = bytes_of(saved).first(offsetof(user_regs_struct, fs_base));
#else
    to = {&thread.sleeper.thread_pointer, sizeof(uint64_t)};
    ptrace(PTRACE_GETREGSET, id, NT_ARM_TLS, &to);
    const Bytes pt_regs = bytes_of(saved);
#endif
    thread.registers = registers_from(pt_regs).value_or(Registers());
    ptrace(PTRACE_DETACH, id, 0, 0);
  }

  void take_stack(SubjectThread& thread) {
    const std::string status = status_of(thread.tid);
    for (const auto* label : {"voluntary_ctxt_switches", "nonvoluntary_ctxt_switches"}) {
      thread.sleeper.switches += to_number<uint64_t>(labelled_value(status, label)).value_or(0);
    }
    while (thread.stack.size() < max_stack_bytes) {
      const auto word = memory.value<uint64_t>(thread.registers.sp() + thread.stack.size());
      if (!word) break;
      std::ranges::copy(bytes_of(*word), std::back_inserter(thread.stack));
    }
  }

  void map_code() {
    const std::string maps = read_file(fmt::format("/proc/{}/maps", pid)).value_or("");
    for (const std::string_view text : split(maps, "\n")) {
      const std::string line(text);
      Region region;
      unsigned major = 0, minor = 0;
      uint64_t inode = 0;
      int path_start = 0;
      if (std::sscanf(line.c_str(),
                      "%" SCNx64 "-%" SCNx64 " %*2cx%*c %" SCNx64 " %x:%x %" SCNu64 " %n",
                      &region.start, &region.end, &region.offset, &major, &minor, &inode,
                      &path_start) != 6) {
        continue;
      }
      if (inode != 0) {
        region.file = files.open_by_inode(inode, major << 20 | minor,
                                          {.path = line.substr(path_start), .roots = {"/"}});
      }
      space.map(std::move(region));
    }
  }
};

}  // namespace pfx::fuzzing
