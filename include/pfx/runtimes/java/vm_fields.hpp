#pragma once

#include <initializer_list>

#include "pfx/runtimes/java/jvm_memory.hpp"
#include "pfx/runtimes/java/vm_structs.hpp"

namespace pfx {

// A number or a pointer in one of HotSpot's classes.
struct VmField {
  ProcessMemory* memory = nullptr;  // null if this version lacks the field
  uint64_t offset = 0;
  size_t size = 0;

  explicit operator bool() const { return memory != nullptr; }
  // 0 if it cannot be read. A static field needs no object.
  uint64_t of(uint64_t object = 0) const {
    uint64_t value = 0;
    const auto bytes = std::as_writable_bytes(std::span(&value, 1)).first(size);
    return memory && memory->read(object + offset, bytes) ? value : 0;
  }
  // For a field of the type int.
  int32_t signed_of(uint64_t object) const { return static_cast<int32_t>(of(object)); }
};

// Looks up what a reader needs, and remembers whether anything was missing. Where there are several
// names, versions differ, and the first that exists is taken.
class VmFields {
 public:
  using Names = std::initializer_list<std::string_view>;

  VmFields(JvmMemory& memory, const VmStructs& structs) : memory_(memory), structs_(structs) {}

  VmField optional(Names names) const;
  VmField required(Names names);
  uint64_t size_of(std::string_view type);
  uint64_t constant(Names names);
  void require(bool is_there) { is_complete_ &= is_there; }

  bool is_complete() const { return is_complete_; }
  JvmMemory& memory() const { return memory_; }
  const VmStructs& structs() const { return structs_; }
  // Such as 17.
  uint64_t version() const { return optional({"Abstract_VM_Version::_vm_major_version"}).of(); }

 private:
  JvmMemory& memory_;
  const VmStructs& structs_;
  bool is_complete_ = true;
};

// The variable-length numbers of HotSpot's line tables and scopes.
class PackedNumbers {
 public:
  PackedNumbers(ProcessMemory& memory, uint64_t address, uint64_t version)
      : memory_(memory), address_(address), avoids_zero_(version >= 20) {}

  uint8_t next_byte() { return memory_.value<uint8_t>(address_++).value_or(0); }
  uint32_t next();
  // In two's complement.
  uint32_t next_signed() {
    const uint32_t folded = next();
    return (folded >> 1) ^ (0 - (folded & 1));
  }

 private:
  ProcessMemory& memory_;
  uint64_t address_;
  bool avoids_zero_;
};

}  // namespace pfx
