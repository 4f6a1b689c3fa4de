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

// ipc() returns 0, and stores the address that a direct shmat would return.
void attached_address(Walker& walker, const Subject& subject) {
  walker.sink().integer(subject.parameters[0], Radix::hex);
}

}  // namespace pfx::format
