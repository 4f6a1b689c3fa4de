#include "pfx/report/annotate_report.hpp"

#include <fmt/core.h>

#include "pfx/syscalls/catalog.hpp"

namespace pfx {
namespace {

constexpr size_t shown_sites = 10;

template <typename Calls, typename Errors>
std::string margin(const Calls& calls, const Errors& errors, std::string_view seconds) {
  return fmt::format("{:>9} {:>7} {:>11}  ", calls, errors, seconds);
}

}  // namespace

void AnnotateReport::on_call(const Call& call) {
  CallSite* site = nullptr;
  frames_.for_each_frame(FrameTable::stack_of(call), [&](uint32_t id, const Frame& frame) {
    if (site || frame.flags & (PFX_FRAME_RUNTIME | PFX_FRAME_CUT)) return;
    site = &sites_.try_emplace(id, CallSite{id, &frame}).first->second;
  });
  if (!site) return;
  ++site->calls;
  site->errors += call.error() != 0;
  site->total_ns += call.duration_ns().value_or(0);
  NameBuffer buffer;
  const std::string_view name = syscall_name(call.abi, call.number, call.subcall, buffer);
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

}  // namespace pfx
