#pragma once

#include <cstdint>
#include <vector>

namespace pfx {

struct Scene;
struct TimedThread;

struct SceneTime {
  const Scene* scene = nullptr;
  uint64_t ns = 0;
};

// A time in which a thread made no call.
struct Stretch {
  // It keeps the first few dozen scenes, and after that those that outweigh them.
  void add(const Scene& scene, uint64_t scene_ns);

  const TimedThread* thread = nullptr;
  uint64_t began_ns = 0;
  uint64_t ns = 0;
  std::vector<SceneTime> scenes;  // of a stall, the largest first
};

// One of the longest.
using Stall = Stretch;

class LongestStalls {
 public:
  // `stretch` is the thread's latest. If this one does not overlap it, that one has ended.
  void extend(Stretch& stretch, const TimedThread& thread, uint64_t began_ns, uint64_t ns);
  void end(Stretch& stretch);
  // The longest first.
  std::vector<Stall> take() { return std::move(longest_); }

 private:
  std::vector<Stall> longest_;
};

}  // namespace pfx
