#include "pfx/runtimes/runtime_table.hpp"

#include <fmt/core.h>

#include "pfx/base/task_stat.hpp"

namespace pfx {

RuntimeTable::RuntimeTable(const LanguageTools& tools)
    : files_(tools.files),
      shared_(*reinterpret_cast<pfx_runtime_table*>(tools.shared_map("runtime_table").data())) {}

void RuntimeTable::tell(uint32_t pid, uint64_t value, bool overrides) {
  const std::optional<TaskStat> stat =
      parse_task_stat(read_process_file(files_, fmt::format("/proc/{}/stat", pid)).value_or(""));
  if (!stat) return;
  const uint64_t key = pfx_runtime_key(stat->code_start, stat->stack_start);
  if (overrides || pfx_find_runtime(&shared_, key) <= PFX_RUNTIME_NEEDS_EXACT_TIMES)
    pfx_note_runtime(&shared_, key, value);
}

}  // namespace pfx
