#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "pfx/runtimes/java/heap_fields.hpp"
#include "pfx/runtimes/java/heap_zgc.hpp"

namespace pfx {

// Reads the objects of a running JVM. An object goes by its present address, and 0 stands both for
// null and for what cannot be read.
//
// A collector may move an object and reuse its place while it is read, and what is then found
// there can look right. The epoch and the trail are for telling when that may have happened.
class JavaHeap {
 public:
  // The objects that have been looked at.
  struct Trail {
    bool operator==(const Trail&) const = default;

    std::vector<std::pair<uint64_t, uint64_t>> objects;  // each with its class
    bool has_dead_end = false;  // a reference has led to something that has no class
  };

  JavaHeap(const RuntimeHost& host, const VmStructs& structs);

  // Counts the collections. It is empty during a pause of the collector, in which references may
  // lead anywhere. It also forgets all that has been read, except about classes.
  std::optional<uint32_t> epoch();
  // If not, no object moves while the epoch stays the same.
  bool moves_objects_between_pauses() const { return is_shenandoah_ || zgc_; }
  // Ends the trail, and begins a new one.
  Trail take_trail() { return std::exchange(trail_, {}); }

  // Given the address of an OopHandle or a WeakHandle.
  uint64_t object_of_handle(uint64_t handle);
  // Given the address of a reference in a thread's own state. The object is one of these.
  std::vector<uint64_t> objects_of_root(uint64_t root);

  bool has(uint64_t object, const JavaField& field) { return offset_of(object, field) != 0; }
  // These two give 0 if the object is of a class that lacks the field.
  uint64_t reference(uint64_t object, const JavaField& field);
  template <typename T>
  T number(uint64_t object, const JavaField& field) {
    const uint32_t offset = offset_of(object, field);
    return offset != 0 ? read<T>(object + offset) : 0;
  }

  // As jstack has it: "<0x00000000ffe01234> (a java.lang.Object)".
  std::optional<std::string> describe(uint64_t object);

 private:
  // How a pointer is made to fit in 32 bits.
  struct Compression {
    uint64_t expand(uint64_t value) const { return value != 0 ? base + (value << shift % 64) : 0; }

    uint64_t base = 0;
    uint32_t shift = 0;
  };

  template <typename T>
  T read(uint64_t address) {
    if (!zgc_) return vm_.memory.value<T>(address).value_or(0);
    for (const uint64_t view : zgc_->views_of(address)) {
      if (const std::optional<T> value = vm_.memory.value<T>(view)) return *value;
    }
    return 0;
  }
  const std::optional<std::string>& name_of(uint64_t klass);
  uint64_t object_of(uint64_t reference);
  uint64_t class_pointer_of(uint64_t object);
  uint64_t class_of(uint64_t object);
  uint32_t offset_of(uint64_t object, const JavaField& field);

  VmReader vm_;
  JavaNames names_;
  std::optional<Compression> references_;
  std::optional<Compression> class_pointers_;
  bool has_compact_headers_ = false;
  bool is_shenandoah_ = false;
  std::optional<ZgcPointers> zgc_;
  // Without these, a reading would take so long that a busy collector always came between.
  std::map<uint64_t, std::optional<std::string>> class_names_;
  std::map<std::pair<uint64_t, const JavaField*>, uint32_t> offsets_;  // by class and field
  Trail trail_;
};

}  // namespace pfx
