#pragma once

#include <array>
#include <map>
#include <vector>

#include "pfx/decode/decoder.hpp"
#include "pfx/plan/compiler.hpp"

namespace pfx {

// What was captured of a call only so that an expression could search it: the text past -s, and
// the strings that only -v shows. A recording leaves that out.
class Surplus {
 public:
  // `shown` and `kept` tell what would have been captured without the expression.
  Surplus(const DecodeOptions& shown, const CaptureOptions& kept, uint32_t searched_bytes);

  void find_in(const Call& call);
  // Appends the items of one of that call's records, without their surplus.
  void append_rest(Captured items, std::vector<std::byte>& out) const;

 private:
  struct Text {
    uint64_t captured = 0;
    uint64_t kept = 0;
  };
  using Place = std::pair<uint8_t, uint64_t>;  // a phase and an address

  size_t kept_of(const pfx_item& item) const;

  Decoder shown_;
  Decoder searched_;
  std::array<uint32_t, 2> kept_data_;  // by DataDirection
  uint32_t kept_of_socket_;
  std::map<Place, Text> texts_;
  uint64_t longest_ = 0;
};

}  // namespace pfx
