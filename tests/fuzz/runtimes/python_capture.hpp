// Makes what BPF sends of a Python thread, which needs no privilege this way.
#pragma once

#include "pfx/records/stream.hpp"
#include "pfx/runtimes/python/code_object.hpp"
#include "pfx/runtimes/python/live_walk.hpp"
#include "tests/fuzz/runtimes/links.hpp"

namespace pfx::fuzzing {

struct PythonCapture {
  std::vector<std::byte> steps;    // of a PYTHON_FRAMES item
  std::vector<std::byte> records;  // of type RUNTIME_DATA
};

// Empty unless Python has entered its process in the table. An address serves as a fingerprint.
inline PythonCapture capture_python(const pfx_runtime_table& processes,
                                    const pfx_python_tables& tables, ProcessMemory& memory,
                                    const pfx_sleeper& thread) {
  const auto* const entry = std::ranges::find_if(processes.slots, [](const pfx_runtime_slot& slot) {
    return slot.value > PFX_RUNTIME_NEEDS_EXACT_TIMES;
  });
  if (entry == std::end(processes.slots)) return {};
  const pfx_python_layout& layout = tables.layouts[entry->value >> 56];
  PythonCapture capture;
  for (const pfx_python_step& step : walk_python_thread(memory, layout, entry->value, thread)) {
    std::ranges::copy(bytes_of(step), std::back_inserter(capture.steps));
    if (step.code < PFX_PYTHON_MARKS) continue;
    NotingMemory noted(memory);
    CodeObject::read(noted, layout, step.code);
    for (const auto& [address, bytes] : noted.pieces) {
      append_record(capture.records, PFX_RECORD_RUNTIME_DATA,
                    pfx_python_memory{{}, step.code, step.code, address, bytes.size()}, bytes);
    }
  }
  return capture;
}

}  // namespace pfx::fuzzing
