// --annotate: ends the trace with the code around the busiest call sites in the program's own code.
#include <fmt/core.h>
#include <algorithm>
#include <map>
#include <unordered_map>

#include "pfx/formats/report.hpp"

namespace pfx {
namespace {

constexpr size_t shown_sites = 10;
// A site that calls syscall() can pass any number.
constexpr size_t max_syscalls_of_site = 64;

template <typename Calls, typename Errors>
std::string margin(const Calls& calls, const Errors& errors, std::string_view seconds) {
  return fmt::format("{:>9} {:>7} {:>11}  ", calls, errors, seconds);
}

class AnnotateReport final : public Report {
 public:
  // Sites are ranked by the time spent in their calls, or else by the number of calls.
  AnnotateReport(const ReportTools& tools, bool ranks_by_calls)
      : output_(tools.output), frames_(tools.frames), ranks_by_calls_(ranks_by_calls) {}

  void on_call(const Call& call) override;
  void on_finish(const TraceEnd& end) override;

 private:
  struct CallSite {
    uint32_t id = 0;
    const Frame* frame = nullptr;
    uint64_t calls = 0;
    uint64_t errors = 0;
    uint64_t total_ns = 0;
    std::map<std::string, uint64_t, std::less<>> calls_by_syscall;
  };

  const CallSite* site_ending_at(const Frame& neighbour, uint64_t address) const;
  std::string describe(const CallSite& site, size_t rank) const;

  Output& output_;
  const FrameTable& frames_;
  bool ranks_by_calls_;
  std::unordered_map<uint32_t, CallSite> sites_;  // by frame id, of which there is a limit
};

void AnnotateReport::on_call(const Call& call) {
  CallSite* site = nullptr;
  frames_.for_each_frame(FrameTable::stack_of(call), [&](uint32_t id, const Frame& frame) {
    if (site || frame.flags & (PFX_FRAME_RUNTIME | PFX_FRAME_CUT | PFX_FRAME_LANGUAGE)) return;
    site = &sites_.try_emplace(id, CallSite{id, &frame}).first->second;
  });
  if (!site) return;
  ++site->calls;
  site->errors += call.error() != 0;
  site->total_ns += call.duration_ns().value_or(0);
  NameBuffer buffer;
  std::string_view name = syscall_name(call.abi, call.number, call.subcall, buffer);
  if (site->calls_by_syscall.size() >= max_syscalls_of_site &&
      !site->calls_by_syscall.contains(name)) {
    name = "(others)";
  }
  auto entry = site->calls_by_syscall.find(name);
  if (entry == site->calls_by_syscall.end()) entry = site->calls_by_syscall.emplace(name, 0).first;
  ++entry->second;
}

const AnnotateReport::CallSite* AnnotateReport::site_ending_at(const Frame& neighbour,
                                                               uint64_t address) const {
  for (const auto& [id, site] : sites_) {
    const CodeFrame& place = site.frame->functions.back();
    if (place.address == address && place.module == neighbour.functions.back().module) return &site;
  }
  return nullptr;
}

std::string AnnotateReport::describe(const CallSite& site, size_t rank) const {
  const auto figures = [](const CallSite& of) {
    return margin(of.calls, of.errors,
                  fmt::format("{:.6f}", static_cast<double>(of.total_ns) / 1e9));
  };
  std::string text = fmt::format("\ncall site {} of {}:", rank, sites_.size());
  for (const auto& [name, calls] : site.calls_by_syscall) {
    text += fmt::format(" {} {},", calls, name);
  }
  text.back() = '\n';
  text += site.frame->text;
  text += margin("calls", "errors", "seconds") + " address  instruction\n";

  const std::string blank = margin("", "", "");
  bool showed_figures = false;
  for (const auto& [place, line] : frames_.listing_of(site.id)) {
    if (place.end == 0) {
      text += fmt::format("{}{}\n", blank, printable(line));
      continue;
    }
    const bool is_site = place.end == site.frame->functions.back().address;
    const CallSite* here = is_site ? &site : site_ending_at(*site.frame, place.end);
    showed_figures |= is_site;
    text += fmt::format("{}{:>8x}: {}\n", here ? figures(*here) : blank, place.address,
                        printable(line));
  }
  if (!showed_figures) text += figures(site) + "(its code could not be read)\n";
  return text;
}

void AnnotateReport::on_finish(const TraceEnd& /*end*/) {
  std::vector<const CallSite*> ranked;
  for (const auto& [id, site] : sites_) ranked.push_back(&site);
  std::ranges::sort(ranked, std::greater{}, [&](const CallSite* site) {
    return std::tuple(ranks_by_calls_ ? site->calls : 0, site->total_ns, ~site->id);
  });
  output_.lift_limit();
  if (ranked.empty()) output_.write("\nno call came from the program's own code\n");
  for (size_t index = 0; index < std::min(ranked.size(), shown_sites); ++index) {
    output_.write(describe(*ranked[index], index + 1));
  }
  output_.flush();
}

}  // namespace

ReportRecipe annotate_report(const ReportConfig& config) {
  return {{.calls = every_call, .exact_times = true}, [&config](const ReportTools& tools) {
            return std::make_unique<AnnotateReport>(tools, config.ranks_by_calls);
          }};
}

}  // namespace pfx
