#include "pfx/runtimes/runtime_table.hpp"

#include <fmt/core.h>

#include "pfx/base/files.hpp"
#include "pfx/base/words.hpp"

namespace pfx {

RuntimeTable::RuntimeTable(const LanguageTools& tools)
    : files_(tools.files),
      shared_(*reinterpret_cast<pfx_runtime_table*>(tools.shared_map("runtime_table").data())) {}

void RuntimeTable::tell(uint32_t pid, uint64_t value, bool overrides) {
  // These count from the state, which follows the name.
  constexpr size_t start_code_field = 23, start_stack_field = 25;
  const std::string stat =
      read_process_file(files_, fmt::format("/proc/{}/stat", pid)).value_or("");
  const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), " ");
  if (fields.size() <= start_stack_field) return;
  const uint64_t key = pfx_runtime_key(to_number<uint64_t>(fields[start_code_field]).value_or(0),
                                       to_number<uint64_t>(fields[start_stack_field]).value_or(0));
  if (overrides || pfx_find_runtime(&shared_, key) <= PFX_RUNTIME_NEEDS_EXACT_TIMES)
    pfx_note_runtime(&shared_, key, value);
}

}  // namespace pfx
