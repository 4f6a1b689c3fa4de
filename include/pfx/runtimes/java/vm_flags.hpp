#pragma once

#include <map>
#include <string>

#include "pfx/runtimes/java/vm_structs.hpp"

namespace pfx {

// A JVM's -XX options.
class VmFlags {
 public:
  VmFlags(const RuntimeHost& host, const VmStructs& structs);

  bool is_set(const std::string& name, bool if_absent = false) const;

 private:
  ProcessMemory& memory_;
  std::map<std::string, uint64_t> addresses_;
};

}  // namespace pfx
