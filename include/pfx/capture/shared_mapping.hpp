#pragma once

#include <sys/mman.h>

#include <cerrno>
#include <cstddef>
#include <utility>

#include "pfx/base/error.hpp"

namespace pfx {

// Owns a mapping of one of the kernel's buffers.
class SharedMapping {
 public:
  // Throws Error.
  SharedMapping(int fd, size_t length, int protection, size_t offset)
      : data_(mmap(nullptr, length, protection, MAP_SHARED, fd, static_cast<off_t>(offset))),
        length_(length) {
    if (data_ == MAP_FAILED) {
      throw system_error("cannot map the ring buffer", errno, "try a smaller --buffer-size");
    }
  }
  SharedMapping(SharedMapping&& other) noexcept
      : data_(std::exchange(other.data_, MAP_FAILED)), length_(other.length_) {}
  SharedMapping& operator=(SharedMapping&&) = delete;
  ~SharedMapping() {
    if (data_ != MAP_FAILED) munmap(data_, length_);
  }

  std::byte* data() const { return static_cast<std::byte*>(data_); }

 private:
  void* data_;
  size_t length_;
};

}  // namespace pfx
