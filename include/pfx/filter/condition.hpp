#pragma once

#include "pfx/capture/kernel_filter.hpp"
#include "pfx/capture/needs.hpp"
#include "pfx/store/properties.hpp"

namespace pfx {

// One of the tests that a call or signal must pass. All that concerns it is in its own class, so
// that a live trace, the kernel's summary and a replay cannot come to disagree.
//
// The test itself is a plain member of each class, since it runs for every call.
class Condition {
 public:
  virtual ~Condition() = default;

  // What must be captured for the test to be made in user space.
  virtual CaptureNeeds needs() const { return {}; }
  // Adds as much of the test as the kernel can make. Clears `is_exact` if that is not all of it.
  virtual void lower(KernelFilter& kernel) const = 0;
  virtual void store_in(store::Properties& properties) const = 0;
  // If no option has set it, takes the recording's. Throws Error, naming the option, if it would
  // pass something that the recording left out.
  virtual void fit_to(const store::Recorded& recorded) = 0;
};

}  // namespace pfx
