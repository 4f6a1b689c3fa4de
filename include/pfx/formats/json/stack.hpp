#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

#include "pfx/formats/json/writer.hpp"
#include "pfx/symbols/frame_table.hpp"

namespace pfx {

// "stack" and "stack_truncated", from ids as FrameTable::stack_of() gives them. Nothing if empty.
void write_stack(JsonWriter& json, const FrameTable& frames, std::string_view stack);

// The same for many stacks, which mostly have the same frames: it keeps the text of each.
class StackWriter {
 public:
  explicit StackWriter(const FrameTable& frames) : frames_(frames) {}

  void write(JsonWriter& json, std::string_view stack);

 private:
  const std::string& text_of(uint32_t id, const Frame& frame);

  const FrameTable& frames_;
  std::unordered_map<uint32_t, std::string> texts_;
  size_t kept_bytes_ = 0;
};

}  // namespace pfx
