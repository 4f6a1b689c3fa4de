#include "pfx/runtimes/java/heap_zgc.hpp"

#include <algorithm>
#include <bit>

namespace pfx {
namespace {

constexpr uint64_t max_zheap_bytes = 64 << 10;
constexpr uint64_t max_forwarding_probes = 256;
constexpr uint64_t nowhere = 1;  // is not null, and has no object

// An entry of a page's forwarding table.
struct ForwardingEntry {
  bool is_used() const { return (bits & 1) != 0; }
  uint64_t new_offset() const { return bits << 18 >> 19; }  // in the heap
  uint64_t old_index() const { return bits >> 46; }         // in the page

  uint64_t bits;
};

// Thomas Wang's hash of 32 bits.
uint32_t forwarding_hash(uint32_t key) {
  key = key * 32767 - 1;
  key = (key ^ key >> 12) * 5;
  key = (key ^ key >> 4) * 2057;
  return key ^ key >> 16;
}

// With generations, one of four bits stands out from the other three: it is set on x86-64, and
// clear on arm64. Its index has a bit for each generation, which flips when that begins to move
// objects.
uint64_t remap_bits_of(uint64_t reference) { return reference >> 12 & 0xf; }
bool is_inverted(uint64_t reference) { return std::popcount(remap_bits_of(reference)) == 3; }
int remap_index_of(uint64_t reference) {
  return std::countr_zero(remap_bits_of(is_inverted(reference) ? ~reference : reference));
}

}  // namespace

// JDK 21 to 23 have both kinds, and give the older the letter X.
ZgcPointers::ZgcPointers(const VmReader& vm, bool is_generational)
    : vm_(vm),
      is_generational_(is_generational),
      letter_(!is_generational && vm.structs.size_of("XHeap") ? 'X' : 'Z'),
      offset_mask_(variable("AddressOffsetMask")) {
  const uint64_t heap =
      vm.inside(vm.global("Universe::_collectedHeap"), named("CollectedHeap::_heap"));
  if (is_generational) {
    find_generations(heap);
  } else {
    tables_[0] = vm.inside(heap, named("Heap::_forwarding_table"));
  }
}

// HotSpot does not publish where they lie in the heap's structure. Each begins with its id, two
// pointers to known parts of that structure, and its forwarding table.
void ZgcPointers::find_generations(uint64_t heap) {
  constexpr uint64_t word = sizeof(uint64_t);
  const uint64_t allocator = vm_.inside(heap, "ZHeap::_page_allocator");
  const uint64_t pages = vm_.inside(heap, "ZHeap::_page_table");
  const uint64_t size = std::min(vm_.structs.size_of("ZHeap").value_or(0), max_zheap_bytes);
  for (uint64_t offset = 0; offset < size; offset += word) {
    const auto words = vm_.memory.value<std::array<uint64_t, 3>>(heap + offset);
    if (!words) continue;
    const auto [id, first, second] = *words;
    if (first == allocator && second == pages && (id & 0xff) < tables_.size()) {
      tables_.at(id & 0xff) = heap + offset + 3 * word;
    }
  }
}

uint64_t ZgcPointers::good_colour() const {
  return variable(is_generational_ ? "PointerLoadGoodMask" : "AddressGoodMask");
}

uint64_t ZgcPointers::object_of(uint64_t reference) const {
  if (is_generational_) return generational_object_of(reference);
  if (reference == 0) return 0;
  const uint64_t address = (reference & offset_mask_) | good_colour();
  const bool may_have_moved = (reference & variable("AddressWeakBadMask")) != 0;
  return may_have_moved ? forwarded(tables_[0], address) : address;
}

uint64_t ZgcPointers::generational_object_of(uint64_t reference) const {
  constexpr uint64_t remembered_bits = 0x30;  // both are set if it leads from old to old
  if (reference >> 16 == 0 || remap_bits_of(reference) == 0) return 0;
  // On x86-64 the address begins right above the bit that is set.
  const int index = std::countr_zero(remap_bits_of(reference));
  const uint64_t address = reference >> (is_inverted(good_colour()) ? 16 : 13 + index);
  const int flips = remap_index_of(reference) ^ remap_index_of(good_colour());
  if (flips == 0) return address;
  const bool young_has_moved = (flips & 1) != 0, old_has_moved = (flips & 2) != 0;
  const bool was_young =
      !old_has_moved || (young_has_moved && (reference & remembered_bits) != remembered_bits &&
                         forwarding_of(tables_[young], address) != 0);
  return forwarded(tables_[was_young ? young : old], address);
}

std::vector<uint64_t> ZgcPointers::objects_of_root(uint64_t reference) const {
  if (!is_generational_) return {object_of(reference)};
  return {reference, forwarded(tables_[young], reference), forwarded(tables_[old], reference)};
}

std::vector<uint64_t> ZgcPointers::views_of(uint64_t address) const {
  if (is_generational_) return {address};
  const uint64_t offset = address & offset_mask_, first_colour = offset_mask_ + 1;
  return {offset | first_colour, offset | first_colour << 1, offset | first_colour << 2};
}

// 0 unless the address is in a page that was chosen to be emptied.
uint64_t ZgcPointers::forwarding_of(uint64_t table, uint64_t address) const {
  const uint64_t granules = vm_.field(vm_.inside(table, named("ForwardingTable::_map")),
                                      named("GranuleMapForForwarding::_map"));
  const uint64_t shift = vm_.structs.constant(named("GranuleSizeShift")).value_or(0) % 64;
  return vm_.memory.pointer(granules + ((address & offset_mask_) >> shift) * sizeof(uint64_t));
}

uint64_t ZgcPointers::forwarded(uint64_t table, uint64_t address) const {
  if (table == 0) return nowhere;
  const uint64_t page = forwarding_of(table, address);
  if (page == 0) return address;
  const uint64_t start =
      vm_.field(vm_.inside(page, named("Forwarding::_virtual")), named("VirtualMemory::_start"));
  const uint64_t index = ((address & offset_mask_) - start) >>
                         vm_.field(page, named("Forwarding::_object_alignment_shift")) % 64;
  const uint64_t length = vm_.field(vm_.inside(page, named("Forwarding::_entries")),
                                    named("AttachedArrayForForwarding::_length"));
  const uint64_t entries = page + vm_.structs.size_of(named("Forwarding")).value_or(0);
  for (uint64_t probe = 0; probe < max_forwarding_probes; ++probe) {
    const uint64_t place = (forwarding_hash(index) + probe) & (length - 1);
    const auto entry = vm_.memory.value<ForwardingEntry>(entries + place * sizeof(uint64_t));
    if (!entry) break;
    if (!entry->is_used()) return address;  // it has yet to move
    if (entry->old_index() == index) return (address & ~offset_mask_) | entry->new_offset();
  }
  return nowhere;
}

uint64_t ZgcPointers::variable(std::string_view name) const {
  const uint64_t pointers = vm_.global(named("GlobalsForVMStructs::_instance_p"));
  return vm_.memory.pointer(vm_.field(pointers, named("GlobalsForVMStructs::_") + named(name)));
}

std::string ZgcPointers::named(std::string_view name) const { return letter_ + std::string(name); }

}  // namespace pfx
