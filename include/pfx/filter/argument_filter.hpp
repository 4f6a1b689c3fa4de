#pragma once

#include "pfx/decode/decoder.hpp"
#include "pfx/filter/filter_config.hpp"

namespace pfx {

// The first argument of such a call is a path that it only stores, and does not use.
bool makes_symbolic_link(const Call& call);

// -P and -e trace-fds=: whether a call's arguments name one of the paths or descriptors.
class ArgumentFilter {
 public:
  // Both must outlive it.
  ArgumentFilter(const FilterConfig& config, const TraceContext& context);

  bool matches(const Call& call) const;

 private:
  const FilterConfig& config_;
  Decoder decoder_;
};

}  // namespace pfx
