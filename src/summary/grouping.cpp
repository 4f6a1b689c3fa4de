#include "pfx/summary/grouping.hpp"

#include "pfx/summary/caller_groupings.hpp"
#include "pfx/summary/named_groupings.hpp"

namespace pfx {

CaptureNeeds grouping_needs(SummaryBy by) {
  if (by == SummaryBy::file)
    return {.option = "--summary-by file", .calls = every_call, .copies = FileFinder::copies};
  if (by == SummaryBy::stack) return {.calls = every_call};
  return {.summary_rows = true, .container_names = by == SummaryBy::container};
}

std::unique_ptr<Grouping> make_grouping(SummaryBy by, const TraceContext& context,
                                        FrameTable& frames) {
  switch (by) {
    case SummaryBy::thread:
      return std::make_unique<ThreadGrouping>(context);
    case SummaryBy::process:
      return std::make_unique<ProcessGrouping>(context);
    case SummaryBy::container:
      return std::make_unique<ContainerGrouping>(context);
    case SummaryBy::file:
      return std::make_unique<FileGrouping>(context);
    case SummaryBy::stack:
      return std::make_unique<StackGrouping>(context, frames);
    case SummaryBy::peer:
    case SummaryBy::syscall:
      break;
  }
  return std::make_unique<SingleGrouping>(context);
}

std::optional<std::string> container_name(const TraceContext& context, uint64_t cgroup_id) {
  const auto name = context.containers.find(cgroup_id);
  if (name == context.containers.end()) return std::nullopt;
  return name->second;
}

}  // namespace pfx
