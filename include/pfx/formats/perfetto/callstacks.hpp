#pragma once

#include <string>
#include <unordered_map>

#include "pfx/formats/perfetto/proto.hpp"
#include "pfx/symbols/frame_table.hpp"

namespace pfx::perfetto {

// Perfetto's interned stacks. Each stack, frame and name is written once, in the packet that first
// needs it. Beyond a bound, the reader is told to forget them all, and they are written anew.
class Callstacks {
 public:
  explicit Callstacks(const FrameTable& frames) : frames_(frames) {}

  // Adds to the packet what the reader lacks of this stack, and returns the stack's id.
  uint64_t intern(Message<Packet>& packet, std::string_view stack);

 private:
  struct Id {
    uint64_t number = 0;
    bool is_new = false;
  };

  Id id_of(Interned table, std::string_view key);
  uint64_t intern_text(Message<Interned>& data, Interned table, std::string_view text);
  uint64_t intern_module(Message<Interned>& data, std::string_view path);
  uint64_t intern_frame(Message<Interned>& data, const CodeFrame& frame);

  const FrameTable& frames_;
  std::unordered_map<std::string, uint64_t> ids_;  // by table and key
  size_t bytes_ = 0;
  // Kept between stacks for their capacity.
  std::string key_;
  std::string folded_;
};

}  // namespace pfx::perfetto
