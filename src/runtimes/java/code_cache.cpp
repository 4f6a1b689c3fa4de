#include "pfx/runtimes/java/code_cache.hpp"

#include <algorithm>

namespace pfx {
namespace {

constexpr uint64_t max_code_heaps = 8;
constexpr uint8_t free_segment = 0xff;
constexpr int max_segment_hops = 1 << 14;
constexpr size_t max_blob_name_bytes = 96;

}  // namespace

JavaCodeCache::JavaCodeCache(VmFields& fields, FreeingWatch& watch, JavaMethods& methods,
                             FrameWriter& frames, const JvmTraits& traits)
    : memory_(fields.memory()),
      frames_(frames),
      start_(fields.required({"CodeCache::_low_bound"}).of()),
      end_(fields.required({"CodeCache::_high_bound"}).of()),
      heaps_(fields.required({"CodeCache::_heaps"})),
      array_length_(fields.required({"GrowableArrayBase::_len"})),
      array_data_(fields.required({"GrowableArray<int>::_data"})),
      heap_memory_(fields.required({"CodeHeap::_memory"})),
      segment_map_(fields.required({"CodeHeap::_segmap"})),
      segment_shift_(fields.required({"CodeHeap::_log2_segment_size"})),
      low_(fields.required({"VirtualSpace::_low"})),
      high_(fields.required({"VirtualSpace::_high"})),
      is_used_(fields.required({"HeapBlock::Header::_used"})),
      blob_name_(fields.required({"CodeBlob::_name"})),
      blob_size_(fields.required({"CodeBlob::_size"})),
      frame_words_(fields.required({"CodeBlob::_frame_size"})),
      call_stub_return_(fields.required({"StubRoutines::_call_stub_return_address"})),
      block_header_bytes_(fields.size_of("HeapBlock")),
      compiled_(fields, methods, traits),
      cache_(memory_, watch, FreeingWatch::code) {}

std::optional<CodeSite> JavaCodeCache::read(uint64_t pc, FrameStop stop) {
  const std::optional<uint64_t> blob = blob_at(pc - (stop == FrameStop::call ? 1 : 0));
  if (!blob) return std::nullopt;
  const std::string name = memory_.text(blob_name_.of(*blob), max_blob_name_bytes);
  CodeSite site{.frame_bytes =
                    8 * static_cast<uint64_t>(std::max(frame_words_.signed_of(*blob), 0))};
  if (name == "nmethod" || name == "native nmethod") {
    return compiled_.describe(*blob, pc, stop, site) ? std::optional(site) : std::nullopt;
  }
  if (name == "Interpreter") {
    interpreter_start_ = *blob;
    interpreter_end_ = *blob + blob_size_.of(*blob);
    return CodeSite{.kind = CodeSite::interpreted, .is_permanent = true};
  }

  const bool is_routine = name.starts_with("StubRoutines");
  const bool is_entry = pc == call_stub_return_.of();
  // Only the stubs of the foreign function interface, and those without frames, are ever freed.
  site.is_permanent = is_routine || (site.frame_bytes != 0 && name != "nep_invoker_blob");
  if (stop != FrameStop::call) {
    site.kind = stop == FrameStop::tick ? CodeSite::any_stub : CodeSite::dead_end;
  } else if (is_entry || name == "UpcallStub" || name.starts_with("upcall_stub")) {
    site.kind = CodeSite::entry;
  } else {
    site.kind = is_routine              ? CodeSite::routine
                : site.frame_bytes != 0 ? CodeSite::sized
                                        : CodeSite::dead_end;
  }
  // Ticks would make a frame of each of its instructions.
  const uint64_t shown_pc = stop == FrameStop::tick ? *blob : pc;
  const auto id = frames_.in_stub(is_entry ? "call_stub" : name, shown_pc, *blob);
  if (name.empty() || !id) return std::nullopt;
  site.frame_ids.push_back(*id);
  return site;
}

std::optional<uint64_t> JavaCodeCache::blob_at(uint64_t pc) const {
  const uint64_t heaps = heaps_.of();
  for (uint64_t index = 0; index < std::min(array_length_.of(heaps), max_code_heaps); ++index) {
    const uint64_t heap = memory_.pointer(array_data_.of(heaps) + index * 8);
    const uint64_t space = heap + heap_memory_.offset;
    if (low_.of(space) <= pc && pc < high_.of(space)) return blob_in_heap(heap, pc);
  }
  return std::nullopt;
}

// A heap has a byte for each of its segments, which says how far to go back towards the block's
// first.
std::optional<uint64_t> JavaCodeCache::blob_in_heap(uint64_t heap, uint64_t pc) const {
  const uint64_t start = low_.of(heap + heap_memory_.offset);
  const uint64_t map = low_.of(heap + segment_map_.offset);
  const uint64_t shift = segment_shift_.of(heap) % 64;
  uint64_t segment = (pc - start) >> shift;
  for (int hops = 0; hops < max_segment_hops; ++hops) {
    const uint8_t back = memory_.value<uint8_t>(map + segment).value_or(free_segment);
    if (back == free_segment || back > segment) break;
    segment -= back;
    if (back != 0) continue;
    const uint64_t block = start + (segment << shift), blob = block + block_header_bytes_;
    if (is_used_.of(block) != 0 && pc - blob < blob_size_.of(blob)) return blob;
    break;
  }
  return std::nullopt;
}

}  // namespace pfx
