#pragma once

#include <array>
#include <string>
#include <vector>

#include "pfx/runtimes/java/vm_reader.hpp"

namespace pfx {

// The references of ZGC. Besides an address, each has a colour, which tells whether its object may
// have moved since. One that the program does not load stays out of date until the next collection,
// and the object's new place is then in a forwarding table.
class ZgcPointers {
 public:
  ZgcPointers(const VmReader& vm, bool is_generational);

  // The present address of the object.
  uint64_t object_of(uint64_t reference) const;
  // For a reference that a thread has in its own state. Generational ZGC keeps no colour with
  // those, so the object is at one of several addresses.
  std::vector<uint64_t> objects_of_root(uint64_t reference) const;
  // Without generations the heap is mapped once for each colour, and a page may be present in any.
  std::vector<uint64_t> views_of(uint64_t address) const;

 private:
  enum Generation : uint8_t { young, old };

  uint64_t good_colour() const;
  uint64_t generational_object_of(uint64_t reference) const;
  void find_generations(uint64_t heap);
  uint64_t forwarding_of(uint64_t table, uint64_t address) const;
  uint64_t forwarded(uint64_t table, uint64_t address) const;
  uint64_t variable(std::string_view name) const;
  std::string named(std::string_view name) const;

  VmReader vm_;
  bool is_generational_;
  char letter_;  // with which its names begin
  uint64_t offset_mask_;
  std::array<uint64_t, 2> tables_{};  // by Generation; the first if there are none
};

}  // namespace pfx
