#pragma once

#include <vector>

#include "pfx/runtimes/java/compiled_methods.hpp"

namespace pfx {

// Tells what lies at each address of a JVM's generated code.
class JavaCodeCache {
 public:
  JavaCodeCache(VmFields& fields, FreeingWatch& watch, JavaMethods& methods, FrameWriter& frames,
                const JvmTraits& traits);

  bool holds(uint64_t pc) const { return start_ <= pc && pc < end_; }
  bool is_interpreter(uint64_t pc) const {
    return interpreter_start_ <= pc && pc < interpreter_end_;
  }
  // As DatedCache::find().
  const CodeSite* find(uint64_t pc, FrameStop stop, std::optional<uint64_t> at_ns) {
    return cache_.find(pc * 4 + static_cast<uint64_t>(stop), at_ns, [&] { return read(pc, stop); });
  }

 private:
  std::optional<CodeSite> read(uint64_t pc, FrameStop stop);
  std::optional<uint64_t> blob_at(uint64_t pc) const;
  std::optional<uint64_t> blob_in_heap(uint64_t heap, uint64_t pc) const;

  JvmMemory& memory_;
  FrameWriter& frames_;
  const uint64_t start_, end_;
  const VmField heaps_, array_length_, array_data_, heap_memory_, segment_map_, segment_shift_,
      low_, high_;
  const VmField is_used_, blob_name_, blob_size_, frame_words_, call_stub_return_;
  const uint64_t block_header_bytes_;
  CompiledMethods compiled_;
  uint64_t interpreter_start_ = 0;
  uint64_t interpreter_end_ = 0;
  DatedCache<CodeSite> cache_;
};

}  // namespace pfx
