#include "pfx/runtimes/java/jvm_memory.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pfx/base/mapped_ranges.hpp"

namespace pfx {
namespace {

constexpr size_t max_archive_parts = 16;

}  // namespace

void JvmMemory::find_archives(uint64_t start, uint64_t end) {
  archived_start_ = start;
  archived_end_ = end;
  if (start >= end) return;
  const std::string folder = fmt::format("/proc/{}", host_.pid);
  const std::string maps = read_process_file(files_, folder + "/maps").value_or("");
  for (const MappedRange& range : parse_mapped_ranges(maps)) {
    if (range.inode == 0 || !is_archived(range.start) || parts_.size() >= max_archive_parts)
      continue;
    ArchivePart part{range.start, range.end, range.offset};
    // The first way also reaches a file that an upgrade has replaced, but needs more privilege.
    auto file = ForeignFile::open(
        files_, {.path = fmt::format("{}/map_files/{:x}-{:x}", folder, part.start, part.end)});
    if (!file) {
      file = ForeignFile::open(files_, {folder + "/root", range.path});
      if (!file || static_cast<uint32_t>(file->status().inode ^ range.inode) != 0) continue;
    }
    part.image = FileImage::of(std::move(file));
    if (part.image) parts_.push_back(std::move(part));
  }
}

bool JvmMemory::read(uint64_t address, std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    const auto piece = bytes.first(std::min(bytes.size(), resident_unit - address % resident_unit));
    if (!host_.memory.read(address, piece) && !read_from_file(address, piece)) {
      ++failed_reads_;
      return false;
    }
    address += piece.size();
    bytes = bytes.subspan(piece.size());
  }
  return true;
}

bool JvmMemory::read_from_file(uint64_t address, std::span<std::byte> bytes) {
  const auto take = [&](Bytes found) {
    std::ranges::copy(found, bytes.begin());
    return found.size() == bytes.size();
  };
  for (const ArchivePart& part : parts_) {
    if (part.start <= address && address < part.end) {
      return take(part.image->fetch(address - part.start + part.offset, bytes.size()));
    }
  }
  const Module* const library = host_.file.module.get();
  return library && take(library->file().read(address - host_.load_bias, bytes.size()));
}

std::string JvmMemory::text(uint64_t address, size_t max_bytes) {
  std::string found;
  while (found.size() < max_bytes) {
    const char next = value<char>(address + found.size()).value_or('\0');
    if (next == '\0') break;
    found += next;
  }
  return found;
}

}  // namespace pfx
