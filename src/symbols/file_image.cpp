#include "pfx/symbols/file_image.hpp"

#include <sys/mman.h>

#include <algorithm>

namespace pfx {
namespace {

constexpr size_t block_bytes = 16 << 10;
constexpr size_t blocks_in_a_read = max_file_read_bytes / block_bytes;
constexpr uint64_t max_file_bytes = uint64_t{64} << 30;
constexpr uint64_t max_fetched_bytes = uint64_t{4} << 30;
// Zeros after the end stop a library that reads a string without its NUL.
constexpr size_t padding_bytes = 64;

}  // namespace

std::unique_ptr<FileImage> FileImage::blank(size_t size) {
  if (size > max_file_bytes) return nullptr;
  void* memory = mmap(nullptr, size + padding_bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) return nullptr;
  madvise(memory, size, MADV_NOHUGEPAGE);
  return std::unique_ptr<FileImage>(new FileImage({static_cast<std::byte*>(memory), size}));
}

std::unique_ptr<FileImage> FileImage::of(std::unique_ptr<ForeignFile> file) {
  auto image = blank(file->status().size);
  if (!image) return nullptr;
  image->has_block_.resize((file->status().size + block_bytes - 1) / block_bytes);
  image->file_ = std::move(file);
  return image;
}

std::unique_ptr<FileImage> FileImage::of(Bytes contents) {
  auto image = blank(contents.size());
  if (!image) return nullptr;
  std::ranges::copy(contents, image->memory_.begin());
  image->fetched_bytes_ = contents.size();
  return image;
}

FileImage::~FileImage() { munmap(memory_.data(), memory_.size() + padding_bytes); }

Bytes FileImage::fetch(uint64_t offset, uint64_t size) {
  if (offset >= memory_.size()) return {};
  const Bytes range = memory_.subspan(offset, std::min<uint64_t>(size, memory_.size() - offset));
  if (!file_) return range;
  if (fetched_bytes_ + range.size() > max_fetched_bytes) return {};
  const size_t end = (offset + range.size() + block_bytes - 1) / block_bytes;
  for (size_t block = offset / block_bytes; block < end; ++block) {
    if (has_block_[block]) continue;
    size_t count = 1;
    while (count < blocks_in_a_read && block + count < end && !has_block_[block + count]) ++count;
    const size_t start = block * block_bytes;
    const size_t wanted = std::min(count * block_bytes, memory_.size() - start);
    const auto bytes = is_incomplete_ ? std::nullopt : file_->read(start, wanted);
    if (!bytes || bytes->size() < wanted) {
      is_incomplete_ = true;
      return {};
    }
    std::ranges::copy(*bytes, &memory_[start]);
    std::fill_n(has_block_.begin() + static_cast<ptrdiff_t>(block), count, true);
    fetched_bytes_ += wanted;
  }
  return range;
}

}  // namespace pfx
