#pragma once

#include "pfx/runtimes/java/names.hpp"
#include "pfx/runtimes/java/vm_reader.hpp"

namespace pfx {

// A field of a Java class.
struct JavaField {
  std::string_view declarer;  // such as "java.lang.Thread"
  std::string_view name;
};

// Where the objects of `klass` have the field. It is 0 unless the class is the declarer, or is
// derived from it.
uint32_t offset_of_java_field(const VmReader& vm, const JavaNames& names, uint64_t klass,
                              const JavaField& field);

}  // namespace pfx
