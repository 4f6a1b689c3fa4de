// The pointers that a reader follows. Damage at random would hardly ever bend one into a cycle.
#pragma once

#include <algorithm>
#include <map>

#include "pfx/process/process_memory.hpp"

namespace pfx::fuzzing {

class NotingMemory final : public ProcessMemory {
 public:
  explicit NotingMemory(ProcessMemory& memory) : memory_(memory) {}

  bool read(uint64_t address, std::span<std::byte> bytes) override {
    if (!memory_.read(address, bytes)) return false;
    if (bytes.size() > pieces[address].size()) pieces[address].assign(bytes.begin(), bytes.end());
    return true;
  }

  std::map<uint64_t, std::vector<std::byte>> pieces;

 private:
  ProcessMemory& memory_;
};

struct Word {
  uint64_t address = 0;
  uint64_t value = 0;
  size_t width = 8;  // a reference to a Java object may take four bytes
};

// A field lies at most this far into its object.
constexpr uint64_t largest_object_bytes = 256;

// The words that have been read, and point to an object of which something has been read.
inline std::vector<Word> links_in(const NotingMemory& memory) {
  const auto leads_to_read = [&](uint64_t pointer) {
    const auto next = memory.pieces.lower_bound(pointer);
    if (next != memory.pieces.end() && next->first - pointer < largest_object_bytes) return true;
    if (next == memory.pieces.begin()) return false;
    const auto& [start, bytes] = *std::prev(next);
    return pointer - start < bytes.size();
  };
  std::vector<Word> links;
  for (const auto& [start, bytes] : memory.pieces) {
    const size_t width = bytes.size() < 8 ? 4 : 8;
    for (size_t at = -start % width; at + width <= bytes.size(); at += width) {
      const auto value = load<uint64_t>(Bytes(bytes).subspan(at, width));
      if (leads_to_read(value)) links.push_back({start + at, value, width});
    }
  }
  return links;
}

// Points `link` at the object that holds it or, for each of `hops`, at one that leads there.
inline Word bent_back(Word link, unsigned hops, std::span<const Word> links) {
  uint64_t field = link.address;
  for (unsigned hop = 0; hop <= hops; ++hop) {
    const Word holder =
        std::ranges::min(links, {}, [field](const Word& other) { return field - other.value; });
    if (field - holder.value >= largest_object_bytes) break;
    link.value = holder.value;
    field = holder.address;
  }
  return link;
}

}  // namespace pfx::fuzzing
