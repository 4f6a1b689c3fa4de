#pragma once

#include <string>
#include <vector>

#include "pfx/base/bytes.hpp"
#include "pfx/records/failures.h"

namespace pfx {

// The contents of a pfx_finding record.
struct LateFinding {
  // Any bytes are safe to give it.
  static LateFinding of(Bytes record);
  void append_to(std::vector<std::byte>& stream, const pfx_header& header) const;
  // The errno of the failure that it explains, and the cause in a sentence; 0 and empty for none.
  int error() const;
  std::string cause() const;

  uint32_t kind = 0;
  uint32_t pid = 0;
  std::string subject;
  std::string needer;
  std::string text;
  bool is_cut = false;
};

}  // namespace pfx
