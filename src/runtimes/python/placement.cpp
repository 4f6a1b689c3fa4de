#include "pfx/runtimes/python/placement.hpp"

#include <utility>

namespace pfx {
namespace {

constexpr uint64_t largest_evaluator_frame = 1 << 20;
constexpr size_t max_known_sites = 1 << 14;

// 0 for the last, whose end is not known.
uint64_t size_of_frame(std::span<const RawFrame> frames, size_t index) {
  const uint64_t size = index + 1 < frames.size() ? frames[index + 1].sp - frames[index].sp : 0;
  return size < largest_evaluator_frame ? size : 0;
}

bool is_sampled(std::span<const RawFrame> frames) {
  return !frames.empty() && frames[0].is_sampled;
}

}  // namespace

FramePlacer::Kind FramePlacer::kind_of(const RawFrame& frame) {
  if (!frame.site || frame.region->file.get() != &file_ || !file_.is_in_reach()) return Kind::other;
  if (kinds_.size() >= max_known_sites) kinds_.clear();
  const auto [known, is_new] = kinds_.try_emplace(frame.site->address, Kind::unnamed);
  if (const Symbol* symbol = is_new ? file_.module->symbols().find(known->first) : nullptr) {
    const bool evaluates =
        symbol->address == evaluator_ || symbol->name.starts_with("_PyEval_EvalFrameDefault.");
    known->second = evaluates ? Kind::evaluator : Kind::other;
  }
  return known->second;
}

// The compiler moves the evaluator's rare paths out of it, and in a stripped file they have no
// name. They do have the evaluator's size of frame.
void FramePlacer::pair_in_order(std::span<PythonFrame> python, std::span<const RawFrame> native) {
  size_t named = 0;
  uint64_t size = 0;
  for (size_t index = 0; index < native.size(); ++index) {
    if (kind_of(native[index]) != Kind::evaluator) continue;
    if (named++ == 0) size = size_of_frame(native, index);
  }
  size_t next = 0;
  bool lacks_python = is_sampled(native) && named > python.size();
  for (size_t index = 0; index < native.size() && next < python.size(); ++index) {
    const Kind kind = kind_of(native[index]);
    const bool is_rare_path = kind == Kind::unnamed && named < python.size() && size != 0 &&
                              size_of_frame(native, index) == size;
    if (kind == Kind::evaluator && std::exchange(lacks_python, false)) continue;
    if (kind == Kind::evaluator || is_rare_path) python[next++].native_address = native[index].sp;
  }
  // Throwing into a generator links the frames that it passes through, and runs none of them.
  for (; next != 0 && next < python.size(); ++next) {
    python[next].native_address = python[next - 1].native_address;
  }
}

void FramePlacer::merge(std::span<const PythonFrame> python, std::vector<RawFrame>& frames,
                        const std::function<uint32_t()>& unknown) {
  merged_.clear();
  bool has_python = false;
  bool may_lack_python = !python.empty() && is_sampled(frames);
  for (size_t index = 0; index < frames.size(); ++index) {
    const RawFrame& native = frames[index];
    const bool evaluates = kind_of(native) == Kind::evaluator;
    const bool may_reach_further = evaluates && index + 1 == frames.size();
    const uint64_t size =
        may_reach_further ? largest_evaluator_frame : size_of_frame(frames, index);
    const uint64_t address = python.empty() ? 0 : python.front().native_address;
    // Where a walk was cut, its last frames lack an address, and belong to the next evaluator.
    const bool runs_next = address != 0 ? address - native.sp < size : evaluates;
    for (; runs_next && !python.empty() && python.front().native_address == address;
         python = python.subspan(1)) {
      merged_.push_back({.sp = native.sp, .id = python.front().id});
      has_python = true;
    }
    if (evaluates && !std::exchange(may_lack_python, false) && !std::exchange(has_python, true)) {
      merged_.push_back({.sp = native.sp, .id = unknown()});
    }
    merged_.push_back(native);
  }
  // The native stack was cut before these.
  for (const PythonFrame& frame : python) merged_.push_back({.id = frame.id});
  std::swap(frames, merged_);
}

}  // namespace pfx
