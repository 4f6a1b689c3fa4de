#include "pfx/blocked/fiber_finder.hpp"

#include <fmt/core.h>

#include <map>

#include "pfx/base/files.hpp"
#include "pfx/records/fibers.hpp"

namespace pfx {
namespace {

// For the records of all processes together.
constexpr size_t max_fiber_bytes = 64 << 20;

// A runtime compares its process's timestamps with the tracer's clock, which a time namespace
// may have set apart.
bool has_tracers_clock(uint32_t pid) {
  return read_file(fmt::format("/proc/{}/timens_offsets", pid)) ==
         read_file("/proc/self/timens_offsets");
}

}  // namespace

void FiberFinder::add_facts(const pfx_header& header, Bytes /*record*/,
                            std::vector<std::byte>& added) {
  if (header.type != PFX_RECORD_END) return;
  for (const uint32_t pid : threads_.pids()) {
    const Process& process = *threads_.find_process(pid);
    const std::vector<const Thread*> threads = threads_.threads_of(process);
    if (threads.empty()) continue;
    const uint32_t tid = threads_.find(pid) ? pid : threads.front()->tid;
    for (Runtime* const runtime : resolver_.runtimes_of(process)) {
      add_fibers(*runtime, {.pid = pid, .tid = tid, .time_ns = header.time_ns}, added);
    }
  }
}

void FiberFinder::add_fibers(Runtime& runtime, const pfx_header& header,
                             std::vector<std::byte>& added) {
  const bool knows_waits = has_tracers_clock(header.pid);
  std::map<FiberTraits, std::vector<pfx_fiber>> groups;
  size_t bytes = added.size();
  uint64_t without_room = 0;
  const uint64_t unread = runtime.list_fibers([&](const Fiber& fiber) {
    if (bytes >= max_fiber_bytes) {
      ++without_room;
      return;
    }
    const auto [group, is_new] = groups.try_emplace(
        {std::string(fiber.kind), std::string(fiber.wait_reason), fiber.is_runtimes_own,
         stack_of(fiber),
         std::string(fiber.created_by ? as_text(bytes_of(*fiber.created_by)) : "")});
    group->second.push_back({fiber.id, knows_waits ? fiber.waited_ns : 0});
    bytes += sizeof(pfx_fiber) + (is_new ? sizeof(*group) + group->first.stack.size() : 0);
  });
  for (const auto& [traits, fibers] : groups) append_fibers(added, header, traits, fibers);
  if (const uint64_t count = unread + without_room) append_unlisted_fibers(added, header, count);
}

std::string FiberFinder::stack_of(const Fiber& fiber) {
  const bool is_cut = frame_limit_ != 0 && fiber.frames.size() > frame_limit_;
  std::string stack(
      as_text(std::as_bytes(is_cut ? fiber.frames.first(frame_limit_) : fiber.frames)));
  if (is_cut) stack += as_text(bytes_of(resolver_.frames().cut("too many frames")));
  return stack;
}

}  // namespace pfx
