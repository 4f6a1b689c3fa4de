// Any text is either an expression that can be lowered for the kernel, or is refused with a
// message.
#include <array>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string_view>

#include "pfx/filter/expression.hpp"
#include "pfx/filter/expression_lowering.hpp"

namespace {

// A test leads only to those before it, so the kernel's walk always ends.
void check_tests(const pfx_expression& table) {
  if (table.test_count > PFX_MAX_TESTS) std::abort();
  for (size_t index = PFX_FIRST_TEST; index < table.test_count; ++index) {
    for (const size_t next : table.tests[index].next) {
      if (next >= index) std::abort();
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  try {
    const std::array expressions{std::make_shared<const pfx::Expression>(text)};
    check_tests(pfx::lower_expressions(expressions)->table);
    for (const pfx::Comparison& comparison : expressions[0]->comparisons()) {
      comparison.passes_text(text);
    }
  } catch (const pfx::BadValue& bad) {
    for (const char c : std::string_view(bad.what())) {
      if (c < ' ' || c > '~') std::abort();
    }
  }
  return 0;
}
