#include "pfx/capture/resident_pages.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <thread>

#include "pfx/base/on_leave.hpp"
#include "pfx/base/task_stat.hpp"
#include "pfx/base/unique_fd.hpp"

namespace pfx {
namespace {

constexpr int most_walks = 8;
constexpr size_t blocks_in_region = PFX_REGION_BYTES / PFX_BLOCK_BYTES;

uint64_t resident_blocks(const pfx_region& region) {
  if (!proc_is_own()) return 0;
  const std::string path = "/proc/" + std::to_string(region.tid) + "/pagemap";
  const UniqueFd pagemap(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const auto page_bytes = static_cast<size_t>(getpagesize());
  std::array<uint64_t, blocks_in_region> pages{};
  if (!pagemap ||
      pread(pagemap.get(), pages.data(), PFX_REGION_BYTES / page_bytes * sizeof pages[0],
            static_cast<off_t>(region.start / page_bytes * sizeof pages[0])) < 0) {
    return 0;
  }
  constexpr int present_bit = 63;
  uint64_t blocks = 0;
  for (size_t block = 0; block < blocks_in_region; block++) {
    blocks |= pages[block * PFX_BLOCK_BYTES / page_bytes] >> present_bit << block;
  }
  return blocks;
}

// Returns whether there was a new question.
bool answer_questions(std::span<pfx_region> regions) {
  bool any = false;
  for (pfx_region& region : regions) {
    if (region.tid == 0 || region.is_answered) continue;
    region.blocks = resident_blocks(region);
    region.is_answered = true;
    any = true;
  }
  return any;
}

}  // namespace

void sweep_resident_pages(std::span<pfx_region> regions, pfx_status& status,
                          const std::function<void()>& walk) {
  const auto postpones = [&](bool may_postpone) {
    status.sweep_may_postpone = may_postpone;
    status.sweep_has_postponed = false;
    walk();
    return status.sweep_has_postponed != 0;
  };
  if (!postpones(true)) return;
  const OnLeave forget_answers([&] { std::ranges::fill(regions, pfx_region{}); });
  int walks = 1;
  do {
    // Without a question, the call was postponed because its address space was locked.
    if (!answer_questions(regions)) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  } while (postpones(++walks < most_walks));
}

}  // namespace pfx
