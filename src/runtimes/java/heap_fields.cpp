#include "pfx/runtimes/java/heap_fields.hpp"

#include <algorithm>
#include <vector>

#include "pfx/runtimes/java/vm_fields.hpp"

namespace pfx {
namespace {

constexpr int max_superclasses = 64;
constexpr uint32_t max_declared_fields = 256;

struct DeclaredField {
  uint32_t name_index = 0;  // in the constant pool
  uint32_t offset = 0;
};

// Before JDK 21, each field has the same number of 16-bit slots.
std::vector<DeclaredField> fields_in_slots(const VmReader& vm, uint64_t klass) {
  const uint64_t slots = vm.inside(vm.field(klass, "InstanceKlass::_fields"), "Array<u2>::_data");
  const auto constant = [&](std::string_view name) {
    return vm.structs.constant(name).value_or(0);
  };
  std::vector<DeclaredField> fields(std::min<uint32_t>(
      vm.field<uint16_t>(klass, "InstanceKlass::_java_fields_count"), max_declared_fields));
  for (size_t index = 0; index < fields.size(); ++index) {
    const auto slot = [&](std::string_view name) -> uint32_t {
      const uint64_t place = index * constant("FieldInfo::field_slots") + constant(name);
      return vm.memory.value<uint16_t>(slots + place * sizeof(uint16_t)).value_or(0);
    };
    const uint32_t tagged =
        slot("FieldInfo::high_packed_offset") << 16 | slot("FieldInfo::low_packed_offset");
    fields[index] = {slot("FieldInfo::name_index_offset"),
                     tagged >> constant("FIELDINFO_TAG_SIZE") % 32};
  }
  return fields;
}

// From JDK 21, they are a stream of numbers.
std::vector<DeclaredField> fields_in_stream(const VmReader& vm, uint64_t stream) {
  constexpr uint64_t first_version = 21;
  PackedNumbers numbers(vm.memory, vm.inside(stream, "Array<u1>::_data"), first_version);
  std::vector<DeclaredField> fields(std::min(numbers.next(), max_declared_fields));
  numbers.next();  // how many the JVM has added after those
  for (DeclaredField& field : fields) {
    field.name_index = numbers.next();
    numbers.next();  // its type
    field.offset = numbers.next();
    numbers.next();  // its modifiers
    const uint32_t flags = numbers.next();
    for (const char* has_further_number :
         {"FieldInfo::FieldFlags::_ff_initialized", "FieldInfo::FieldFlags::_ff_generic",
          "FieldInfo::FieldFlags::_ff_contended"}) {
      const std::optional<uint64_t> bit = vm.structs.constant(has_further_number);
      if (bit && (flags >> *bit % 32 & 1) != 0) numbers.next();
    }
  }
  return fields;
}

uint32_t offset_in_declarer(const VmReader& vm, const JavaNames& names, uint64_t klass,
                            std::string_view name) {
  const uint64_t constants =
      vm.field(klass, "InstanceKlass::_constants") + vm.structs.size_of("ConstantPool").value_or(0);
  const uint64_t stream = vm.field(klass, "InstanceKlass::_fieldinfo_stream");
  for (const DeclaredField& field :
       stream != 0 ? fields_in_stream(vm, stream) : fields_in_slots(vm, klass)) {
    const uint64_t symbol = vm.memory.pointer(constants + field.name_index * sizeof(uint64_t));
    if (names.symbol(symbol) == name) return field.offset;
  }
  return 0;
}

}  // namespace

uint32_t offset_of_java_field(const VmReader& vm, const JavaNames& names, uint64_t klass,
                              const JavaField& field) {
  for (int depth = 0; klass != 0 && depth < max_superclasses; ++depth) {
    if (names.class_name(klass) == field.declarer) {
      return offset_in_declarer(vm, names, klass, field.name);
    }
    klass = vm.field(klass, "Klass::_super");
  }
  return 0;
}

}  // namespace pfx
