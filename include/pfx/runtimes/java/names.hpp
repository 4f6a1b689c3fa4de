#pragma once

#include <optional>
#include <string>

#include "pfx/runtimes/java/vm_structs.hpp"

namespace pfx {

// Reads HotSpot's Symbols, and the names of its classes. Both give nothing for what is no name.
class JavaNames {
 public:
  JavaNames(ProcessMemory& memory, const VmStructs& structs);

  std::optional<std::string> symbol(uint64_t address) const;
  // As Class.getName() has it, such as "java.util.Map$Entry".
  std::optional<std::string> class_name(uint64_t klass) const;

 private:
  ProcessMemory& memory_;
  std::optional<uint64_t> length_, body_, klass_name_;
};

}  // namespace pfx
