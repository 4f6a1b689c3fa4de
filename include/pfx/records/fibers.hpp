// Writing and reading FIBERS records.
#pragma once

#include <string>
#include <vector>

#include "pfx/base/bytes.hpp"
#include "pfx/records/fibers.h"

namespace pfx {

// What the fibers of a group have in common.
struct FiberTraits {
  auto operator<=>(const FiberTraits&) const = default;  // NOLINT(modernize-use-nullptr)

  std::string kind;  // lower-case letters, such as "goroutine"
  std::string wait_reason;
  bool is_runtimes_own = false;
  // Frame ids, as FrameTable::stack_of() gives them. The second has at most one.
  std::string stack;
  std::string created_by;
};

struct FibersRecord {
  FiberTraits traits;
  std::vector<pfx_fiber> fibers;
  uint64_t unlisted = 0;
};

// These two take the ids and the time from `header`.
void append_fibers(std::vector<std::byte>& stream, const pfx_header& header,
                   const FiberTraits& traits, std::span<const pfx_fiber> fibers);
void append_unlisted_fibers(std::vector<std::byte>& stream, const pfx_header& header,
                            uint64_t count);
// Any bytes are safe to give it.
FibersRecord read_fibers(Bytes record);

}  // namespace pfx
