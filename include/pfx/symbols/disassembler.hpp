#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pfx/symbols/module.hpp"

namespace pfx {

struct Instruction {
  uint64_t address = 0;
  uint64_t end = 0;
  std::string text;  // with a comment that names the variable or function that it refers to
};

class Disassembler {
 public:
  // Loads Capstone; throws Error if it is not installed.
  Disassembler();
  ~Disassembler();

  // The instructions around the one that holds `address`, within its function. Empty if they
  // cannot be read, or if decoding from the function's start does not arrive there.
  std::vector<Instruction> around(Module& module, uint64_t address, bool is_thumb) const;

  struct Library;

 private:
  std::unique_ptr<Library> library_;
};

}  // namespace pfx
