#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "pfx/symbols/disassembler.hpp"
#include "pfx/symbols/perf_map.hpp"
#include "pfx/symbols/unwinder.hpp"

namespace pfx {

// Gives each distinct frame an id, and appends the record that defines it to the stream.
class FrameWriter {
 public:
  FrameWriter(std::vector<std::byte>& stream, bool with_source, bool with_listings);

  uint32_t in_file(const RawFrame& frame) {
    if (!frame.site->frame_id) define(frame);
    return *frame.site->frame_id;
  }
  // Nothing for a new one, once there are too many.
  std::optional<uint32_t> outside_files(const RawFrame& frame, const PerfMap::Function* function);
  uint32_t cut(const std::string& reason);
  // Adds the disassembly of the first frame in the program's own code, if it is new and wanted.
  void list_call_site(std::span<const RawFrame> frames);

  void set_time(uint64_t time_ns) { time_ns_ = time_ns; }

 private:
  struct Level {
    std::string function;
    uint64_t offset = 0;
    SourcePosition position;
  };

  void define(const RawFrame& frame);
  std::vector<Level> levels_of(Module& module, uint64_t address, uint64_t return_address) const;
  uint32_t write(uint16_t flags, uint64_t address, std::string_view module,
                 std::string_view build_id, std::span<const Level> levels);

  std::vector<std::byte>& stream_;
  bool with_source_;
  std::unique_ptr<Disassembler> disassembler_;
  uint64_t time_ns_ = 0;
  uint32_t next_id_ = 0;
  std::map<std::pair<uint64_t, std::string>, uint32_t> fileless_ids_;
  std::map<std::string, uint32_t> cut_ids_;
};

}  // namespace pfx
