#include "pfx/process/process_memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "pfx/base/byte_cursor.hpp"
#include "pfx/base/files.hpp"
#include "pfx/base/task_stat.hpp"

namespace pfx {
namespace {

constexpr uint64_t memory_block_bytes = 16 << 10;
constexpr size_t max_kept_blocks = 1024;
constexpr size_t max_ranges_in_request = max_file_place_bytes / sizeof(MemoryRange) / 2;

// The first thread's folder has no memory once that thread has ended.
std::optional<uint32_t> live_thread_of(uint32_t pid) {
  const auto lives = [pid](uint32_t tid) {
    return read_task_stat(pid, tid).value_or(TaskStat{.state = 'Z'}).state != 'Z';
  };
  if (lives(pid)) return pid;
  const auto tids = numbered_entries(fmt::format("/proc/{}/task", pid));
  const auto found = std::ranges::find_if(tids, lives);
  return found != tids.end() ? std::optional<uint32_t>(*found) : std::nullopt;
}

// Calls visit(address, piece) for each part of `bytes` that lies in one block, while it succeeds.
template <typename Visit>
bool for_each_piece(uint64_t address, std::span<std::byte> bytes, Visit&& visit) {
  while (!bytes.empty()) {
    const size_t size = std::min(bytes.size(), memory_block_bytes - address % memory_block_bytes);
    if (!visit(address, bytes.first(size))) return false;
    address += size;
    bytes = bytes.subspan(size);
  }
  return true;
}

}  // namespace

void ProcessMemory::read_each(std::span<const MemoryRange> ranges, const RangeVisitor& visit) {
  std::vector<std::byte> bytes;
  for (size_t index = 0; index < ranges.size(); ++index) {
    bytes.resize(ranges[index].size);
    visit(index, read_now(ranges[index].address, bytes) ? Bytes(bytes) : Bytes());
  }
}

bool LiveMemory::Block::copy(uint64_t address, std::span<std::byte> to) const {
  const uint64_t skip = address - start;
  if (skip + to.size() > bytes.size() || !are_resident(resident, skip, to.size())) return false;
  std::ranges::copy(std::span(bytes).subspan(skip, to.size()), to.begin());
  return true;
}

bool LiveMemory::read(uint64_t address, std::span<std::byte> bytes) {
  return for_each_piece(address, bytes, [this](uint64_t at, std::span<std::byte> piece) {
    if (blocks_.size() >= max_kept_blocks) forget();
    const auto [block, is_new] = blocks_.try_emplace(at - at % memory_block_bytes);
    if (is_new) block->second = fetch(block->first, memory_block_bytes);
    return block->second.copy(at, piece);
  });
}

bool LiveMemory::read_now(uint64_t address, std::span<std::byte> bytes) {
  return for_each_piece(address, bytes, [this](uint64_t at, std::span<std::byte> piece) {
    const uint64_t skip = at % resident_unit;
    return fetch(at - skip, static_cast<uint32_t>(skip + piece.size())).copy(at, piece);
  });
}

void LiveMemory::read_each(std::span<const MemoryRange> ranges, const RangeVisitor& visit) {
  std::vector<std::byte> reply;  // a copy, since the visitor may make requests of its own
  for (size_t first = 0, end = 0; first < ranges.size(); first = end) {
    for (size_t size = 0; end < ranges.size() && end - first < max_ranges_in_request; ++end) {
      size += 1 + ranges[end].size;
      if (size > max_file_read_bytes) break;
    }
    const Bytes answer =
        ask({.operation = FileOperation::read_ranges, .size = static_cast<uint32_t>(end - first)},
            std::as_bytes(ranges.subspan(first, end - first)))
            .bytes;
    reply.assign(answer.begin(), answer.end());
    ByteCursor parts(reply);
    for (size_t index = first; index < end; ++index) {
      const bool was_read = parts.take<uint8_t>() != 0;
      const Bytes bytes = parts.take_bytes(ranges[index].size);
      visit(index, was_read ? bytes : Bytes());
    }
  }
}

LiveMemory::Block LiveMemory::fetch(uint64_t start, uint32_t size) {
  const auto [reply, bytes] =
      ask({.operation = FileOperation::read_resident, .size = size, .offset = start});
  return {start, reply.resident, {bytes.begin(), bytes.end()}};
}

FileAccess::Answer LiveMemory::ask(FileRequest request, Bytes tail) {
  // The server closes the files of a tracer that is behind.
  for (int attempt = 0; attempt < 2 && (memory_ || open()); ++attempt) {
    request.handle = memory_->handle();
    request.page_map = page_map_->handle();
    // The tail travels where a file's place would.
    const FileAccess::Answer answer = access_.ask(request, {.root = std::string(as_text(tail))});
    if (answer.reply.error != EBADF) return answer;
    memory_.reset();
  }
  return {};
}

bool LiveMemory::open() {
  const auto tid = proc_is_own() && !is_out_of_reach_ ? live_thread_of(pid_) : std::nullopt;
  const auto open_file = [&](std::string_view name) {
    return ForeignFile::open(access_, {.path = fmt::format("/proc/{}/{}", *tid, name)});
  };
  page_map_ = tid ? open_file("pagemap") : nullptr;
  memory_ = page_map_ ? open_file("mem") : nullptr;
  is_out_of_reach_ = !memory_ && (!tid || access_.last_error() != ETIMEDOUT);
  return memory_ != nullptr;
}

}  // namespace pfx
