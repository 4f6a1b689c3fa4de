#pragma once

#include <optional>
#include <string>

#include "pfx/process/process_memory.hpp"
#include "pfx/records/python.h"

namespace pfx {

// What names the frames of one Python function.
class CodeObject {
 public:
  // Nothing if a part of it cannot be read, or is not as CPython leaves it.
  static std::optional<CodeObject> read(ProcessMemory& memory, const pfx_python_layout& layout,
                                        uint64_t address);

  const std::string& name() const { return name_; }
  const std::string& file() const { return file_; }
  // Offsets are in bytes, as in pfx_python_step. Python shows no frame that is still being set up.
  bool has_begun(int64_t offset) const { return offset >= first_traceable_; }
  // 0 for an instruction without a line, and nothing for an offset beyond the code.
  std::optional<uint32_t> line_at(int64_t offset) const;

 private:
  uint16_t version_ = 0;
  std::string name_;
  std::string file_;
  std::string line_table_;
  int32_t first_line_ = 0;
  int64_t first_traceable_ = INT64_MIN;
};

}  // namespace pfx
