#include "pfx/capture/ring_reader.hpp"

#include <linux/bpf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "pfx/base/bytes.hpp"
#include "pfx/base/error.hpp"
#include "pfx/records/wire.h"

namespace pfx {
namespace {

// Another CPU wrote the records, so their lines are fetched some way ahead of the copy.
constexpr uint64_t read_ahead = 1024, usual_record_bytes = 192, cache_line = 64;

std::atomic_ref<uint64_t> position_in(const SharedMapping& page) {
  return std::atomic_ref(*reinterpret_cast<uint64_t*>(page.data()));
}

}  // namespace

RingReader::RingReader(std::span<const int> ring_fds, size_t ring_bytes) : ring_bytes_(ring_bytes) {
  const auto page = static_cast<size_t>(getpagesize());
  for (const int fd : ring_fds) {
    Ring ring{SharedMapping(fd, page, PROT_READ | PROT_WRITE, 0),
              SharedMapping(fd, page + ring_bytes, PROT_READ, page)};
    ring.data = ring.producer_and_data.data() + page;
    rings_.push_back(std::move(ring));
  }
}

uint32_t RingReader::length_word(const Ring& ring) const {
  return __atomic_load_n(reinterpret_cast<const uint32_t*>(at(ring, ring.position)),
                         __ATOMIC_ACQUIRE);
}

RingReader::Ring* RingReader::next_ring(uint64_t now_ns) {
  Ring* oldest = nullptr;
  uint64_t oldest_ns = now_ns;
  for (Ring& ring : rings_) {
    if (ring.position == ring.end) continue;
    // Older records may wait behind one that is still being written.
    if (length_word(ring) & BPF_RINGBUF_BUSY_BIT) return nullptr;
    if (rings_.size() == 1) return &ring;
    const uint64_t stamp = ring.position + BPF_RINGBUF_HDR_SZ + offsetof(pfx_header, time_ns);
    const auto time_ns = load<uint64_t>({at(ring, stamp), sizeof(uint64_t)});
    if (time_ns < oldest_ns) {
      oldest = &ring;
      oldest_ns = time_ns;
    }
  }
  return oldest;
}

bool RingReader::caught_up() const {
  return std::ranges::all_of(rings_, [](const Ring& ring) { return ring.position == ring.end; });
}

bool RingReader::read(std::vector<std::byte>& batch, size_t batch_bytes, uint64_t now_ns) {
  for (Ring& ring : rings_)
    ring.end = position_in(ring.producer_and_data).load(std::memory_order_acquire);
  while (batch.size() < batch_bytes) {
    Ring* ring = next_ring(now_ns);
    if (!ring) break;
    for (uint64_t ahead = read_ahead; ahead < read_ahead + usual_record_bytes;
         ahead += cache_line) {
      if (ring->position + ahead < ring->end) __builtin_prefetch(at(*ring, ring->position + ahead));
    }
    const size_t length = length_word(*ring);  // records are never discarded
    const std::byte* start = at(*ring, ring->position + BPF_RINGBUF_HDR_SZ);
    const size_t before_wrap = std::min<size_t>(length, ring->data + ring_bytes_ - start);
    batch.insert(batch.end(), start, start + before_wrap);
    if (before_wrap < length)
      batch.insert(batch.end(), ring->data, ring->data + (length - before_wrap));
    ring->position += BPF_RINGBUF_HDR_SZ + length;
  }
  for (const Ring& ring : rings_)
    position_in(ring.consumer_page).store(ring.position, std::memory_order_release);
  return batch.size() >= batch_bytes;
}

}  // namespace pfx
