#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "pfx/capture/shared_mapping.hpp"

namespace pfx {

// Reads BPF ring buffers as one stream. Runs on the draining thread.
//
// libbpf's reader cannot merge rings, and it publishes its position after every record, which
// takes a cache line from the traced thread each time.
class RingReader {
 public:
  RingReader(std::span<const int> ring_fds, size_t ring_bytes);

  // Appends records until `batch` holds `batch_bytes`; returns whether it got that far.
  //
  // `now_ns` must be read before the call. Whatever caused a record stamped before it is in some
  // ring by then, so merging those records by time puts causes before their effects.
  bool read(std::vector<std::byte>& batch, size_t batch_bytes, uint64_t now_ns);
  // Whether the last read took all that had been reserved by then.
  bool caught_up() const;

 private:
  struct Ring {
    SharedMapping consumer_page;
    SharedMapping producer_and_data;
    const std::byte* data = nullptr;
    uint64_t position = 0;
    uint64_t end = 0;
  };

  const std::byte* at(const Ring& ring, uint64_t position) const {
    return ring.data + (position & (ring_bytes_ - 1));
  }
  uint32_t length_word(const Ring& ring) const;
  Ring* next_ring(uint64_t now_ns);

  std::vector<Ring> rings_;
  size_t ring_bytes_;
};

}  // namespace pfx
