#pragma once

#include <memory>
#include <vector>

#include "pfx/symbols/file_image.hpp"
#include "pfx/symbols/runtime.hpp"

namespace pfx {

// A JVM's memory. Its library and its archives of classes (CDS) are mapped files, most of whose
// pages it never touches. Such a page is read from the file.
class JvmMemory final : public ProcessMemory {
 public:
  JvmMemory(const RuntimeHost& host, FileAccess& files) : host_(host), files_(files) {}

  // Opens the archives, which are mapped in this range.
  void find_archives(uint64_t start, uint64_t end);
  bool is_archived(uint64_t address) const {
    return archived_start_ <= address && address < archived_end_;
  }

  bool read(uint64_t address, std::span<std::byte> bytes) override;
  bool read_now(uint64_t address, std::span<std::byte> bytes) override {
    return host_.memory.read_now(address, bytes);
  }
  void forget() override { host_.memory.forget(); }

  template <typename T>
  std::optional<T> value_now(uint64_t address) {
    T found{};
    if (!read_now(address, std::as_writable_bytes(std::span(&found, 1)))) return std::nullopt;
    return found;
  }
  // Lets a caller of many reads check them all at once.
  uint64_t failed_reads() const { return failed_reads_; }
  // Up to a NUL, or to what cannot be read.
  std::string text(uint64_t address, size_t max_bytes);

 private:
  struct ArchivePart {
    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t offset = 0;
    std::unique_ptr<FileImage> image;
  };

  bool read_from_file(uint64_t address, std::span<std::byte> bytes);

  RuntimeHost host_;
  FileAccess& files_;
  uint64_t archived_start_ = 0;
  uint64_t archived_end_ = 0;
  std::vector<ArchivePart> parts_;
  uint64_t failed_reads_ = 0;
};

}  // namespace pfx
