#include "pfx/blocked/last_sample.hpp"

#include "pfx/process/wire_call.hpp"
#include "pfx/records/layout.hpp"
#include "pfx/symbols/frame_table.hpp"
#include "pfx/syscalls/catalog.hpp"

namespace pfx {

std::optional<LastSample> LastSample::of(const pfx_header& header, Bytes record,
                                         const Thread& thread) {
  if (header.type != PFX_RECORD_SPAN || header.gate >= PFX_GATES) return std::nullopt;
  Call call = call_of(load<pfx_call>(record), thread, thread.process->abi_by_gate[header.gate]);
  call.captured = Captured(bytes_after(record, sizeof(pfx_call)));
  if (call.captured.find(PFX_ITEM_SPAN, Phase::entry)) return std::nullopt;
  NameBuffer buffer;
  return LastSample{
      std::string(FrameTable::stack_of(call)),
      std::string(was_interrupted(header) ? "" : syscall_name(call.abi, call.number, 0, buffer)),
      call.error()};
}

}  // namespace pfx
