#pragma once

#include <span>
#include <vector>

#include "pfx/symbols/unwinder.hpp"

namespace pfx {

// A Python frame on its way into a stack.
struct PythonFrame {
  uint32_t id = 0;
  uint64_t native_address = 0;  // lies in the native frame that runs it; 0 if that is not known
};

// Puts each Python frame just inside the native frame that runs it.
class FramePlacer {
 public:
  // `evaluator` is where `file` has the function that runs bytecode.
  FramePlacer(const MappedFile& file, uint64_t evaluator) : file_(file), evaluator_(evaluator) {}

  // For the versions in which each Python frame has a native one of its own.
  void pair_in_order(std::span<PythonFrame> python, std::span<const RawFrame> native);
  // `unknown` gives the frame that stands for those of native frames that were left without any.
  // At a tick, the innermost may rightly have none: it is starting or ending.
  void merge(std::span<const PythonFrame> python, std::vector<RawFrame>& frames,
             const std::function<uint32_t()>& unknown);

 private:
  enum class Kind : uint8_t { other, unnamed, evaluator };

  Kind kind_of(const RawFrame& frame);

  const MappedFile& file_;
  uint64_t evaluator_;
  std::unordered_map<uint64_t, Kind> kinds_;  // by address in the file
  std::vector<RawFrame> merged_;              // kept between calls for its capacity
};

}  // namespace pfx
