#pragma once

#include <map>
#include <string_view>

#include "pfx/symbols/module.hpp"

namespace pfx {

// Tells a Go program's own functions from those of the standard library and of other modules.
// The module must outlive it.
class GoPackages {
 public:
  explicit GoPackages(Module& module);

  // PFX_FRAME_RUNTIME, PFX_FRAME_PACKAGE, or 0 for the program's own.
  uint16_t flags_of(const GoTable::Level& level) const;

 private:
  std::string_view standard_folder_;  // empty under -trimpath
  std::map<std::string_view, uint16_t> flags_by_module_;
};

}  // namespace pfx
