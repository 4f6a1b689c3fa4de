#pragma once

#include <string>
#include <vector>

#include "pfx/blocked/wording.hpp"

namespace pfx {

// The detailed entries in the text of --blocked: a call, whom it waits for, and a stack.
class BlockedEntries {
 public:
  using Group = std::vector<const ThreadWait*>;

  // Unless `is_whole`, stacks are folded, and long stacks and lists are cut.
  BlockedEntries(WaitWording& wording, const FrameTable& frames, bool is_whole);

  // Threads go together if they have the same stack and wait for the same parties.
  std::vector<Group> groups_of(const Group& waits) const;
  std::string of_threads(const Group& group);
  std::string of_fibers(const FiberGroup& group) const;
  // Both are empty if there are none.
  std::string of_operations(const ThreadWait& wait);
  std::string of_state(std::string_view heading, const std::vector<ThreadWait>& waits) const;

 private:
  std::string heading_of(const ThreadWait& wait);
  std::string shown_stack(const ThreadWait& wait) const;
  std::string stack_lines(std::string_view stack) const;
  std::string watched_lines(const Waiter& facts) const;
  std::string watched_text(const Waiter& facts) const;
  std::string awaited_key(const ThreadWait& wait);
  std::string difference_lines(const Group& group);

  WaitWording& wording_;
  const FrameTable& frames_;
  bool is_whole_;
  size_t most_named_;
  MeaningReader meanings_;
};

}  // namespace pfx
