#pragma once

#include "pfx/records/runtime_table.h"
#include "pfx/runtimes/languages.hpp"

namespace pfx {

// Tells BPF what a process's runtime needs of it.
class RuntimeTable {
 public:
  explicit RuntimeTable(const LanguageTools& tools);

  // The process may be another program by now. So a Python that BPF has found there for itself
  // stays, unless `overrides`.
  void tell(uint32_t pid, uint64_t value, bool overrides = false);

 private:
  FileAccess& files_;
  pfx_runtime_table& shared_;
};

}  // namespace pfx
