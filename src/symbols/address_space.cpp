#include "pfx/symbols/address_space.hpp"

namespace pfx {
namespace {

// Twice what the kernel allows by default. Unlike the kernel, this does not merge neighbours.
constexpr size_t max_regions = 1 << 17;

// V8, for one, maps a piece from the middle of its code a second time, with no data beside it.
bool is_in_its_place(const Region& region) {
  return std::ranges::any_of(region.module()->file().segments(), [&](const Segment& segment) {
    const auto holds = [&](uint64_t at) { return at - region.offset < region.end - region.start; };
    return segment.executable &&
           (holds(segment.offset) || holds(segment.offset + segment.file_size - 1));
  });
}

}  // namespace

std::optional<uint64_t> Region::linked_address(uint64_t address) const {
  const auto bias = module() ? module()->file().load_bias(start, end, offset) : std::nullopt;
  return bias ? std::optional(address - *bias) : std::nullopt;
}

void AddressSpace::map(Region region) {
  if (region.start >= region.end) return;
  unmap(region.start, region.end);
  if (regions_.size() >= max_regions) return;
  const auto place = std::ranges::upper_bound(regions_, region.start, {}, &Region::start);
  regions_.insert(place, std::move(region));
}

void AddressSpace::map_other_segments(const Region& region) {
  const auto linked = region.linked_address(region.start);
  if (!linked) return;
  for (const Segment& segment : region.module()->file().segments()) {
    if (segment.type != PT_LOAD || !segment.executable) continue;
    const uint64_t start = region.start - *linked + segment.address;
    map({start, start + segment.file_size, segment.offset, region.file});
  }
}

void AddressSpace::unmap(uint64_t start, uint64_t end) {
  const auto first = std::ranges::upper_bound(regions_, start, {}, &Region::end);
  const auto last = std::ranges::lower_bound(regions_, end, {}, &Region::start);
  if (first >= last) return;
  Region below = *first;
  Region above = last[-1];
  auto place = regions_.erase(first, last);
  if (above.end > end) {
    above.offset += end - above.start;
    above.start = end;
    place = regions_.insert(place, std::move(above));
  }
  if (below.start < start) {
    below.end = start;
    regions_.insert(place, std::move(below));
  }
}

const Region* AddressSpace::find(uint64_t address) const {
  const auto found = std::ranges::upper_bound(regions_, address, {}, &Region::end);
  return found != regions_.end() && found->start <= address ? &*found : nullptr;
}

std::string_view AddressSpace::name_of(uint64_t address) const {
  // A module's data lies next to its code: after it, or for constants sometimes before.
  const auto after = std::ranges::upper_bound(regions_, address, {}, &Region::start);
  for (const Region& region : std::span(after - (after != regions_.begin() ? 1 : 0),
                                        after + (after != regions_.end() ? 1 : 0))) {
    const auto linked = region.linked_address(address);
    const Segment* segment = linked ? region.module()->file().loaded_segment_at(*linked) : nullptr;
    if (!segment || (find(address) != &region && !is_in_its_place(region))) continue;
    const bool is_thumb = segment->executable && region.module()->file().machine() == EM_ARM;
    return region.module()->name_at(is_thumb ? *linked & ~uint64_t{1} : *linked);
  }
  return {};
}

}  // namespace pfx
