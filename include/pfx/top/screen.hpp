#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <span>

#include "pfx/top/view.hpp"

struct screen;

namespace pfx {

// The controlling terminal, taken over from the first draw() until close() or destruction.
class TopScreen {
 public:
  // Throws Error if there is no terminal that can show a full screen.
  TopScreen();
  TopScreen(const TopScreen&) = delete;
  TopScreen& operator=(const TopScreen&) = delete;
  ~TopScreen() { close(); }

  // Follows the terminal's size; true if that has changed.
  bool resize();
  ScreenSize size() const { return size_; }
  // Never waits. Keys that mean nothing are skipped.
  std::optional<TopKey> read_key();
  void draw(std::span<const ScreenLine> lines);
  void close();

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> terminal_;
  screen* screen_ = nullptr;
  ScreenSize size_;
};

}  // namespace pfx
