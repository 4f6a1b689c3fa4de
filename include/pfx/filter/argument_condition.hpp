#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pfx/base/number_set.hpp"
#include "pfx/filter/condition.hpp"

namespace pfx {

class Decoder;
struct Call;

// -P and -e trace-fds=. As in strace, a call that matches either of the two passes both.
struct ArgumentCondition final : Condition {
  enum class Verdict : uint8_t {
    passes,
    fails,
    unknown,  // none of its descriptors matches, but some were not captured
  };

  bool passes_all() const { return paths.empty() && !descriptors; }
  // The decoder's string limit must be the largest, so that it hides no descriptor.
  Verdict judge(const Call& call, const Decoder& decoder) const;

  CaptureNeeds needs() const override;
  void lower(KernelFilter& kernel) const override;
  void store_in(store::Properties& properties) const override;
  void fit_to(const store::Recorded& recorded) override;

  std::vector<std::string> paths;        // each as given, and resolved
  std::optional<NumberSet> descriptors;  // even `all` leaves out the calls that use none
};

}  // namespace pfx
