#pragma once

#include <utility>

namespace pfx {

// Runs an action when it is destroyed, so also when an exception leaves the block.
template <typename Action>
class [[nodiscard]] OnLeave {
 public:
  explicit OnLeave(Action action) : action_(std::move(action)) {}
  OnLeave(const OnLeave&) = delete;
  OnLeave& operator=(const OnLeave&) = delete;
  ~OnLeave() { action_(); }

 private:
  Action action_;
};

}  // namespace pfx
