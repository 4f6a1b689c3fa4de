#pragma once

#include <string_view>

#include "pfx/runtimes/java/vm_structs.hpp"

namespace pfx {

// Reads the fields of HotSpot's own structures by their published names. One that this release
// lacks, or that cannot be read, is 0.
struct VmReader {
  template <typename T = uint64_t>
  T field(uint64_t structure, std::string_view name) const {
    const std::optional<uint64_t> offset = structs.field(name);
    return structure != 0 && offset ? memory.value<T>(structure + *offset).value_or(0) : 0;
  }
  template <typename T = uint64_t>
  T global(std::string_view name) const {
    const std::optional<uint64_t> address = structs.field(name);
    return address ? memory.value<T>(*address).value_or(0) : 0;
  }
  // The address of a field.
  uint64_t inside(uint64_t structure, std::string_view name) const {
    const std::optional<uint64_t> offset = structs.field(name);
    return structure != 0 && offset ? structure + *offset : 0;
  }
  // For a field that has been renamed: the name that this release knows.
  std::string_view either(std::string_view name, std::string_view older_name) const {
    return structs.field(name) ? name : older_name;
  }

  ProcessMemory& memory;
  const VmStructs& structs;
};

}  // namespace pfx
