#include "pfx/runtimes/java/heap.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pfx/runtimes/java/vm_flags.hpp"

namespace pfx {
namespace {

// In an object's first word. If both are set, the rest is the address of the object's new copy.
constexpr uint64_t forwarded_bits = 3;

}  // namespace

JavaHeap::JavaHeap(const RuntimeHost& host, const VmStructs& structs)
    : vm_{host.memory, structs}, names_(host.memory, structs) {
  const VmFlags flags(host, structs);
  // Older releases have the two numbers in a struct.
  const auto compression = [&](const std::string& owner, const std::string& older_struct) {
    const std::string prefix = structs.field(owner + "_base") ? owner : owner + older_struct;
    return Compression{vm_.global(prefix + "_base"), vm_.global<uint32_t>(prefix + "_shift")};
  };
  if (flags.is_set("UseCompressedOops"))
    references_ = compression("CompressedOops::", "_narrow_oop.");
  if (flags.is_set("UseCompressedClassPointers", true)) {
    class_pointers_ = compression("CompressedKlassPointers::", "_narrow_klass.");
  }
  has_compact_headers_ = flags.is_set("UseCompactObjectHeaders");
  is_shenandoah_ = flags.is_set("UseShenandoahGC");
  if (flags.is_set("UseZGC")) {
    const bool can_be_generational = !structs.field("ZHeap::_forwarding_table");
    zgc_.emplace(vm_, flags.is_set("ZGenerational", can_be_generational));
  }
}

std::optional<uint32_t> JavaHeap::epoch() {
  vm_.memory.forget();
  const uint64_t heap = vm_.global("Universe::_collectedHeap");
  const std::string_view is_in_pause =
      vm_.either("CollectedHeap::_is_stw_gc_active", "CollectedHeap::_is_gc_active");
  if (vm_.field<uint8_t>(heap, is_in_pause) == 1) return std::nullopt;
  return vm_.field<uint32_t>(heap, "CollectedHeap::_total_collections");
}

uint64_t JavaHeap::object_of_handle(uint64_t handle) {
  return object_of(vm_.memory.pointer(vm_.field(handle, "OopHandle::_obj")));
}

std::vector<uint64_t> JavaHeap::objects_of_root(uint64_t root) {
  const uint64_t reference = vm_.memory.pointer(root);
  return zgc_ ? zgc_->objects_of_root(reference) : std::vector{object_of(reference)};
}

uint64_t JavaHeap::reference(uint64_t object, const JavaField& field) {
  return object_of(references_ ? references_->expand(number<uint32_t>(object, field))
                               : number<uint64_t>(object, field));
}

std::optional<std::string> JavaHeap::describe(uint64_t object) {
  std::optional<std::string> kind = name_of(class_of(object));
  if (!kind) return std::nullopt;
  if (kind == "java.lang.Class") {
    const auto offset = vm_.global<uint32_t>("java_lang_Class::_klass_offset");
    if (const auto& name = name_of(read<uint64_t>(object + offset))) {
      *kind += " for " + *name;
    }
  }
  return fmt::format("<{:#018x}> (a {})", object, *kind);
}

const std::optional<std::string>& JavaHeap::name_of(uint64_t klass) {
  const auto [place, is_new] = class_names_.try_emplace(klass);
  if (is_new) place->second = names_.class_name(klass);
  return place->second;
}

uint64_t JavaHeap::object_of(uint64_t reference) {
  if (zgc_) return zgc_->object_of(reference);
  const uint64_t mark = is_shenandoah_ && reference != 0 ? read<uint64_t>(reference) : 0;
  const uint64_t copy = mark & ~forwarded_bits;
  return (mark & forwarded_bits) == forwarded_bits && copy != 0 ? copy : reference;
}

uint64_t JavaHeap::class_pointer_of(uint64_t object) {
  if (!class_pointers_) return read<uint64_t>(vm_.inside(object, "oopDesc::_metadata._klass"));
  const uint64_t shift = vm_.structs.constant("markWord::klass_shift").value_or(0) % 64;
  return class_pointers_->expand(
      has_compact_headers_
          ? read<uint64_t>(object) >> shift
          : read<uint32_t>(vm_.inside(object, "oopDesc::_metadata._compressed_klass")));
}

uint64_t JavaHeap::class_of(uint64_t object) {
  if (object == 0) return 0;
  const uint64_t klass = class_pointer_of(object);
  trail_.objects.emplace_back(object, klass);
  if (name_of(klass)) return klass;
  trail_.has_dead_end = true;
  return 0;
}

uint32_t JavaHeap::offset_of(uint64_t object, const JavaField& field) {
  const uint64_t klass = class_of(object);
  const auto [place, is_new] = offsets_.try_emplace({klass, &field});
  if (is_new) place->second = offset_of_java_field(vm_, names_, klass, field);
  return place->second;
}

}  // namespace pfx
