#include "described/ipc.hpp"

#include "pfx/decode/short_text.hpp"

namespace pfx::format {

void ipc_version(Walker& walker, const Subject& subject) {
  const uint64_t call = subject.number & 0xffff;
  ShortText version;
  version.add_number(subject.number >> 16).add("<<16");
  const std::array<FlagPart, 2> parts{{
      {version.view(), subject.number - call, true},
      {walker.name_of(type::ipc_call_name, call), call, true, Radix::decimal},
  }};
  walker.sink().flags({subject.number, parts});
}

// With -X, the size of a huge page keeps its shift: 21<<26.
void segment_flags(Walker& walker, const Subject& subject) {
  constexpr uint64_t permissions = 0777;
  ValueSink& sink = walker.sink();
  const uint64_t page_size = subject.number >> constant::shm_huge_shift;
  if (!page_size || sink.constant_style() == ConstantStyle::abbrev) {
    return walker.print(type::segment_flags, subject.number);
  }
  const uint64_t rest = subject.number - (page_size << constant::shm_huge_shift);
  if (rest & ~permissions) {
    walker.print(type::segment_switches, rest & ~permissions);
    sink.phrase("|");
  }
  sink.integer(page_size, Radix::decimal);
  sink.phrase("<<");
  sink.constant({constant::shm_huge_shift, "SHM_HUGE_SHIFT", Radix::decimal});
  sink.phrase("|");
  sink.integer(rest & permissions, Radix::octal);
}

// ipc() returns 0, and stores the address that a direct shmat would return.
void attached_address(Walker& walker, const Subject& subject) {
  walker.sink().integer(subject.parameters[0], Radix::hex);
}

}  // namespace pfx::format
