#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "pfx/process/events.hpp"

namespace pfx {

// Names are raw bytes, and empty where unknown.
struct CodeFrame {
  std::string_view module;
  std::string_view function;
  std::string_view file;
  uint64_t address = 0;  // in the module
  uint64_t offset = 0;   // in the function
  uint32_t line = 0;
  bool inlined = false;
  std::string_view build_id;  // in hex; given only if the module's file was out of reach
};

// What is known about the code behind a call, for the structured formats. An answer is valid until
// the next question.
class CallCode {
 public:
  virtual ~CallCode() = default;
  // Innermost first.
  virtual std::span<const CodeFrame> frames(const Call& call) = 0;
  virtual bool stack_was_cut(const Call& call) = 0;
  // Empty if the address has no name.
  virtual std::string_view address_name(const Call& call, uint64_t address) = 0;
};

}  // namespace pfx
