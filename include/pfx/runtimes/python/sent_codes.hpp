#pragma once

#include <unordered_map>
#include <vector>

#include "pfx/runtimes/python/code_object.hpp"

namespace pfx {

// What BPF has sent of one code object.
class SentCode final : public ProcessMemory {
 public:
  bool read(uint64_t from, std::span<std::byte> bytes) override;

  uint64_t address = 0;
  std::vector<std::pair<uint64_t, std::vector<std::byte>>> pieces;  // each within one page
  // Worked out from those when they are first needed.
  std::optional<CodeObject> object;
  std::unordered_map<int64_t, std::optional<uint32_t>> frame_ids;  // by offset; nothing if hidden
};

// The code objects that BPF will not send again, by fingerprint.
class SentCodes {
 public:
  explicit SentCodes(pfx_python_tables& shared) : shared_(shared) {}

  void add(Bytes record);
  // Null if it is missing. Valid until the next add().
  SentCode* find(uint64_t fingerprint);
  // Counts what has been worked out from one of them.
  void charge(size_t bytes) { recent_bytes_ += bytes; }

 private:
  pfx_python_tables& shared_;
  // When the recent ones take too much room, they replace the older, which are forgotten. Using an
  // older one makes it recent again.
  std::unordered_map<uint64_t, SentCode> recent_;
  std::unordered_map<uint64_t, SentCode> older_;
  size_t recent_bytes_ = 0;
};

}  // namespace pfx
