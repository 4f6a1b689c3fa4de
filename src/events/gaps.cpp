#include "pfx/events/gaps.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace pfx {
namespace {

std::string lost_calls_notice(const TraceEnd& end) {
  const uint64_t lost = end[Gap::lost_calls];
  // A call whose exit hook was skipped is lost too, and no buffer would have saved it.
  const bool were_all_skipped = !end.skips_are_uncounted && lost <= end[Gap::skipped_events];
  std::string text =
      fmt::format("lost {}{} calls", end[Gap::skipped_events] != 0 ? "at least " : "", lost);
  if (were_all_skipped) return text;
  text += end.lacked_priority
              ? "; the tracer was refused real-time priority, so busy threads can "
                "starve it: add CAP_SYS_NICE, in a cgroup that allows real time, or "
              : "; ";
  return text +
         "raise --buffer-size or --spool-size, write to a file with -o, or trace less with -e";
}

std::string skipped_events_notice(const TraceEnd& end) {
  std::string text = "some calls may be missing: the kernel skipped hooks";
  if (end.skips_are_uncounted) return text;
  return fmt::format(
      "{} for {} events, other processes' included; {}", text, end[Gap::skipped_events],
      end.lacked_perf_events
          ? "add CAP_SYS_ADMIN, or set kernel.perf_event_paranoid to 2"
          : "it does so while another program is preempted in reading or writing a BPF map");
}

// In the texts, {} stands for the count.
struct GapKind {
  Gap gap;
  std::string_view name;
  bool affects_only_calls;
  std::string_view reason;
  std::string_view notice;
  std::string (*make_notice)(const TraceEnd&) = nullptr;  // where it depends on the other gaps
};

constexpr GapKind gap_kinds[] = {
    {Gap::lost_calls, "lost_calls", true, "{} calls were lost", "", lost_calls_notice},
    {Gap::skipped_events, "skipped_events", false,
     "the kernel skipped hooks, so events may have been lost", "", skipped_events_notice},
    {Gap::lost_events, "lost_events", false, "{} signal, fork, exec or exit events were lost",
     "lost {} signal, fork, exec or exit events; raise --buffer-size"},
    {Gap::calls_cut_short, "calls_cut_short", true, "{} calls were captured in part",
     "{} calls were captured in part, so as not to hold up the target; -v allows more time, and a "
     "smaller -s needs less"},
    {Gap::unsummarised_calls, "unsummarised_calls", true,
     "{} calls found no room in the kernel's summary",
     "{} calls are missing from the summary, because the kernel's table was full; trace less with "
     "-e"},
    {Gap::hidden_operations, "hidden_operations", true,
     "io_uring was in use, and its operations were left out; add --io-uring",
     "io_uring was in use, and its I/O was not shown; add --io-uring to see it"},
    {Gap::undecided_calls, "undecided_calls", true, "a filter could not decide {} calls",
     "{} calls were left out, because the filter could not see all their descriptors or values; "
     "to search more of a text, trace or record with a larger -s"},
    {Gap::hidden_threads, "hidden_threads", false,
     "{} threads outside the tracer's pid namespace were not traced",
     "{} threads were not traced, because they are outside this pid namespace; run pfx-trace in "
     "the host's (--pid=host)"},
};
static_assert(std::size(gap_kinds) == static_cast<size_t>(Gap::kinds));

}  // namespace

void TraceEnd::add(const TraceEnd& other) {
  time_ns = std::max(time_ns, other.time_ns);
  for (const GapKind& kind : gap_kinds) (*this)[kind.gap] += other[kind.gap];
  skips_are_uncounted |= other.skips_are_uncounted;
  lacked_perf_events |= other.lacked_perf_events;
  lacked_priority |= other.lacked_priority && other[Gap::lost_calls] != 0;
}

std::vector<GapText> gaps_of(const TraceEnd& end) {
  std::vector<GapText> texts;
  for (const GapKind& kind : gap_kinds) {
    const uint64_t count = end[kind.gap];
    if (count == 0) continue;
    texts.push_back(
        {kind.gap, kind.name, kind.affects_only_calls, count,
         fmt::format(fmt::runtime(kind.reason), count),
         kind.make_notice ? kind.make_notice(end) : fmt::format(fmt::runtime(kind.notice), count)});
  }
  return texts;
}

}  // namespace pfx
