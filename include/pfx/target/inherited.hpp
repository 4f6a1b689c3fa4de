#pragma once

#include <vector>

namespace pfx {

// The descriptors that the tracer was started with, which a launched command inherits. A pipe ends
// only when all who hold it have closed it, so the tracer must let go of its own copies.
class InheritedDescriptors {
 public:
  InheritedDescriptors();

  // Points all but stderr and `kept` at /dev/null.
  void let_go(const std::vector<int>& kept) const;

 private:
  std::vector<int> fds_;
};

}  // namespace pfx
