#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "pfx/process/foreign_file.hpp"

namespace pfx {

// A process's memory. It is untrusted, and may change between two reads.
class ProcessMemory {
 public:
  virtual ~ProcessMemory() = default;

  // Fails unless it has all of the bytes. They may be as old as the last forget().
  virtual bool read(uint64_t address, std::span<std::byte> bytes) = 0;
  // The same, but never from what has been kept.
  virtual bool read_now(uint64_t address, std::span<std::byte> bytes) {
    return read(address, bytes);
  }
  virtual void forget() {}
  // As read_now() for each range in turn, but quicker for many, above all in rising order. None
  // may exceed `max_range_bytes`. One that cannot be read has no bytes.
  using RangeVisitor = std::function<void(size_t index, Bytes bytes)>;
  virtual void read_each(std::span<const MemoryRange> ranges, const RangeVisitor& visit);

  template <typename T>
  std::optional<T> value(uint64_t address) {
    T found{};
    if (!read(address, std::as_writable_bytes(std::span(&found, 1)))) return std::nullopt;
    return found;
  }
  // 0 if it cannot be read.
  uint64_t pointer(uint64_t address) { return value<uint64_t>(address).value_or(0); }
  // The caller must bound `size`.
  std::optional<std::string> bytes(uint64_t address, size_t size) {
    std::string found(size, '\0');
    if (!read(address, std::as_writable_bytes(std::span(found)))) return std::nullopt;
    return found;
  }
};

// A running process's memory, as far as it is in RAM, so that no page is faulted in. The file
// server reads it, since that takes a lock whose holder may be waiting for storage.
class LiveMemory final : public ProcessMemory {
 public:
  LiveMemory(FileAccess& access, uint32_t pid) : access_(access), pid_(pid) {}

  bool read(uint64_t address, std::span<std::byte> bytes) override;
  bool read_now(uint64_t address, std::span<std::byte> bytes) override;
  void forget() override { blocks_.clear(); }
  void read_each(std::span<const MemoryRange> ranges, const RangeVisitor& visit) override;

 private:
  struct Block {
    uint64_t start = 0;
    uint64_t resident = 0;  // as in FileReply
    std::vector<std::byte> bytes;

    bool copy(uint64_t address, std::span<std::byte> to) const;
  };

  Block fetch(uint64_t start, uint32_t size);
  FileAccess::Answer ask(FileRequest request, Bytes tail = {});
  bool open();

  FileAccess& access_;
  uint32_t pid_;
  std::unique_ptr<ForeignFile> memory_;
  std::unique_ptr<ForeignFile> page_map_;
  bool is_out_of_reach_ = false;
  std::unordered_map<uint64_t, Block> blocks_;
};

}  // namespace pfx
