#pragma once

#include "pfx/runtimes/java/code_cache.hpp"

namespace pfx {

// Walks the frames that a HotSpot JVM's generated code has on a copied stack.
class JavaStacks {
 public:
  // Usable only if `fields` is still complete afterwards.
  JavaStacks(VmFields& fields, FrameWriter& frames, const JvmTraits& traits);

  // As Runtime::leave_generated(), but it goes on to the next native frame. If the thread still
  // has these frames, their methods cannot have been freed.
  std::optional<Step> leave(const StackSample& sample, bool is_still_there, Registers& registers,
                            std::vector<RawFrame>& frames);

 private:
  class Walk;

  FreeingWatch watch_;
  JavaMethods methods_;
  JavaCodeCache code_;
  uint32_t unknown_frame_;
};

}  // namespace pfx
