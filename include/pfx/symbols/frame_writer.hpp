#pragma once

#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "pfx/symbols/disassembler.hpp"
#include "pfx/symbols/perf_map.hpp"
#include "pfx/symbols/unwinder.hpp"

namespace pfx {

// A frame of a language, such as Python. Names are UTF-8 where they can be.
struct LanguageFrame {
  std::string_view language;
  std::string_view function;  // empty for frames that are unknown
  std::string_view file;
  uint32_t line = 0;   // 0 if it has none
  uint16_t flags = 0;  // RUNTIME, INLINED and PACKAGE of pfx_frame_flags
};

// Gives each distinct frame an id, and appends the record that defines it to the stream.
//
// Samples land on ever new addresses. Once those have had their share of the ids, a sampled frame
// stands for its whole function, so that a long trace still has names.
class FrameWriter {
 public:
  FrameWriter(std::vector<std::byte>& stream, bool with_source, bool with_listings);

  // These give nothing for a new frame once there are too many.
  std::optional<uint32_t> in_file(const RawFrame& frame);
  std::optional<uint32_t> outside_files(const RawFrame& frame, const PerfMap::Function* function);
  // In code that a runtime has generated for its own use, and that begins at `start`.
  std::optional<uint32_t> in_stub(std::string_view name, uint64_t pc, uint64_t start);
  // Once there are too many, a new one is unknown.
  uint32_t in_language(const LanguageFrame& frame);
  uint32_t cut(std::string_view reason);
  // Adds the disassembly of the first frame in the program's own code, if it is new and wanted.
  void list_call_site(std::span<const RawFrame> frames);

  void set_time(uint64_t time_ns) { time_ns_ = time_ns; }

 private:
  struct Level {
    std::string function;
    uint64_t offset = 0;
    SourcePosition position;
  };

  bool is_crowded() const;
  std::optional<uint32_t> define(const RawFrame& frame, bool as_whole_function);
  std::vector<Level> levels_of(Module& module, uint64_t address, uint64_t return_address) const;
  // `code_version` keeps apart frames that read alike.
  std::optional<uint32_t> id_of(uint16_t flags, uint64_t address, std::string_view module,
                                std::string_view build_id, std::span<const Level> levels,
                                std::string_view code_version = {});

  std::vector<std::byte>& stream_;
  bool with_source_;
  std::unique_ptr<Disassembler> disassembler_;
  uint64_t time_ns_ = 0;
  // Every later stage keeps each frame for good, so a frame that is met again, in a file that had
  // been forgotten or in another process, must get the id that it had.
  std::unordered_map<std::string, uint32_t> ids_;
  size_t defined_bytes_ = 0;
  size_t fileless_frames_ = 0;
  std::unordered_set<uint32_t> listed_;
  std::string key_;  // kept between calls for its capacity
};

}  // namespace pfx
