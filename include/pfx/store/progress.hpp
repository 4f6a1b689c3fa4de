#pragma once

#include <cstdint>
#include <optional>

namespace pfx::store {

// One line on a terminal, rewritten in place as a replay advances and erased at the end.
class Progress {
 public:
  Progress(int terminal, std::optional<uint64_t> total_bytes)
      : terminal_(terminal), total_bytes_(total_bytes) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(uint64_t done_bytes);

 private:
  int terminal_;
  std::optional<uint64_t> total_bytes_;
  std::optional<uint64_t> shown_;
};

}  // namespace pfx::store
