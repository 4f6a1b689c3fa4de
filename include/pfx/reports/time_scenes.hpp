#pragma once

#include <array>
#include <deque>
#include <string>
#include <unordered_map>

#include "pfx/process/span.hpp"
#include "pfx/runtimes/idleness.hpp"
#include "pfx/summary/files.hpp"

namespace pfx {

// One thing that threads were seen to do: this code, in this call, about this file or peer.
struct Scene {
  uint32_t index = 0;
  std::string name;      // of the call; empty for a fault or a thread's own code
  std::string subject;   // raw bytes; empty if there is none
  std::string protocol;  // if the subject is a peer
  // Folded. Samples from anywhere in one function share a scene, which shows the commonest place.
  std::string stack;
  uint64_t lead = 0;  // of that place over the others, in samples

  WaitKind wait = WaitKind::other;
  WaitReading reading;
};

// The distinct scenes of a trace. Beyond a bound, new ones lose their stack and their subject.
class Scenes {
 public:
  explicit Scenes(const FrameTable& frames);

  const Scene& of(const Span& span);
  // For time that no span has shown.
  const Scene& unseen(pfx_activity activity) const { return scenes_[activity]; }
  bool overflowed() const { return overflowed_; }

 private:
  Scene& add(std::string name);
  const FileUse* subject_of(const Span& span);
  void make_key(const Span& span, std::string_view name, const FileUse* file,
                std::string_view stack);
  void read_wait_of(Scene& scene, const Span& span, const FileUse* file);

  const FrameTable& frames_;
  FileFinder files_{SummaryBy::peer};
  MeaningReader meanings_;
  std::deque<Scene> scenes_;
  std::unordered_map<std::string, Scene*> by_key_;
  size_t bytes_ = 0;
  bool overflowed_ = false;
  // Kept between spans for their capacity.
  std::string key_;
  std::string folded_;
};

// The same for all places in one function.
std::string function_key(const Frame& frame);

}  // namespace pfx
