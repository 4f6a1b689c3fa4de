#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "pfx/base/bytes.hpp"
#include "pfx/records/wire.h"

namespace pfx {

enum class Phase : uint8_t { entry = PFX_PHASE_ENTRY, exit = PFX_PHASE_EXIT };

// A view of the items that were captured for one call. Any bytes are safe to give it.
class Captured {
 public:
  Captured() = default;
  explicit Captured(Bytes items) : items_(items) {}

  // The memory from `address` to the end of the first item that holds `wanted` bytes there, or
  // else of the item that holds most. Empty if it was not captured or not readable.
  Bytes memory(Phase phase, uint64_t address, size_t wanted = SIZE_MAX) const;

  // The bytes of the first item of this kind, phase and address.
  std::optional<Bytes> find(pfx_item_kind kind, Phase phase, uint64_t address = 0) const;

  // Calls visit(item, bytes) for each item, until it returns false.
  template <typename Visit>
  void for_each(Visit&& visit) const {
    for (Bytes rest = items_; rest.size() >= sizeof(pfx_item);) {
      const auto item = load<pfx_item>(rest);
      rest = rest.subspan(sizeof item);
      if (item.length > rest.size() || !visit(item, rest.first(item.length))) return;
      rest = rest.subspan(std::min(padded_to_8(item.length), rest.size()));
    }
  }

  Bytes items() const { return items_; }

 private:
  Bytes items_;
  // Arrays are read in the order of capture; searching on from the last hit keeps that linear.
  mutable size_t last_hit_ = 0;
};

// Collects items, joining those that the kernel split across records.
class ItemBuffer {
 public:
  void append(const pfx_item& item, Bytes bytes);
  void append(Captured items);
  void clear() { bytes_.clear(); }
  bool empty() const { return bytes_.empty(); }
  size_t size() const { return bytes_.size(); }
  Captured view() const { return Captured(bytes_); }

 private:
  std::vector<std::byte> bytes_;
  size_t last_item_ = 0;
};

struct CodePosition {
  uint64_t instruction_pointer;
  uint64_t stack_pointer;
};

// From a REGISTERS item, whose size tells which host wrote it.
std::optional<CodePosition> code_position(const Captured& captured, pfx_gate gate);

}  // namespace pfx
