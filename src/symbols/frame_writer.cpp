#include "pfx/symbols/frame_writer.hpp"

#include <fmt/core.h>

#include "pfx/base/words.hpp"
#include "pfx/records/stream.hpp"

namespace pfx {
namespace {

constexpr size_t max_text_bytes = 8192;
constexpr size_t max_frames = 1 << 18;
constexpr size_t max_defined_bytes = 64 << 20;
// A compiler can go on making new ones, and must leave room for the frames in files.
constexpr size_t max_fileless_frames = max_frames / 2;
constexpr size_t share_of_sampled_addresses = 8;  // one part in so many
constexpr std::string_view generated_code = "[jit]", unknown_code = "[unknown]";
constexpr size_t max_listings = 1 << 14;

void append_text(std::string& tail, std::string_view text) {
  tail += text.substr(0, std::min(text.find('\0'), max_text_bytes));
  tail += '\0';
}

uint64_t file_offset(const Region& region, uint64_t pc) {
  return pc - region.start + region.offset;
}

bool is_c_library(std::string_view path) {
  const std::string_view name = file_name(path);
  for (const std::string_view prefix : {"libc.so", "libc-2.", "libc.musl", "libpthread.so",
                                        "libpthread-2.", "ld-linux", "ld-musl", "ld-2."}) {
    if (name.starts_with(prefix)) return true;
  }
  return false;
}

// A static program holds its own C library, which only its lack of source lines gives away.
bool is_linked_in_library(Module& module, uint64_t address) {
  const ElfFile& file = module.file();
  if (file.entry() == 0 || file.segment_of_type(PT_INTERP)) return false;
  DebugInfo* info = module.debug_info();
  return info && info->position(address).line == 0;
}

}  // namespace

FrameWriter::FrameWriter(std::vector<std::byte>& stream, bool with_source, bool with_listings)
    : stream_(stream),
      with_source_(with_source),
      disassembler_(with_listings ? std::make_unique<Disassembler>() : nullptr) {}

std::vector<FrameWriter::Level> FrameWriter::levels_of(Module& module, uint64_t address,
                                                       uint64_t return_address) const {
  std::vector<Level> levels;
  if (with_source_) {
    for (SourceFunction& function : module.source_functions(address)) {
      levels.push_back({std::move(function.name), return_address - function.start,
                        std::move(function.position)});
    }
  }
  if (levels.empty()) levels.emplace_back();
  if (const Symbol* symbol = module.symbols().find(address)) {
    levels.back().function = demangle(symbol->name);
    levels.back().offset = return_address - symbol->address;
  }
  return levels;
}

bool FrameWriter::is_crowded() const {
  return ids_.size() >= max_frames / share_of_sampled_addresses ||
         defined_bytes_ >= max_defined_bytes / share_of_sampled_addresses;
}

std::optional<uint32_t> FrameWriter::in_file(const RawFrame& frame) {
  Site& site = *frame.site;
  const bool as_whole_function =
      !site.frame_id && frame.is_sampled && frame.was_interrupted && is_crowded();
  std::optional<uint32_t>& id = as_whole_function ? site.function_frame_id : site.frame_id;
  if (!id) id = define(frame, as_whole_function);
  return id;
}

std::optional<uint32_t> FrameWriter::define(const RawFrame& frame, bool as_whole_function) {
  const MappedFile& file = *frame.region->file;
  Site& site = *frame.site;
  std::vector<Level> levels(1);
  uint64_t offset = as_whole_function ? 0 : file_offset(*frame.region, frame.pc);
  site.is_runtime = file.is_vdso || is_c_library(file.path);
  if (const auto linked = frame.region->linked_address(frame.pc)) {
    // Nothing called a signal's trampoline, so its address may be its very start.
    const bool is_at_start =
        (site.is_signal_frame || site.starts_context) && file.module->symbols().find(*linked);
    levels = levels_of(*file.module, is_at_start ? *linked : site.address, *linked);
    if (as_whole_function) {
      levels = {Level{std::move(levels.back().function)}};
      if (const auto start = file.module->function_start(site.address))
        offset = file_offset(*frame.region, frame.pc) - (*linked - *start);
    }
    if (disassembler_ && !site.is_runtime) {
      site.is_runtime = is_linked_in_library(*file.module, site.address);
    }
  }
  const uint16_t flags = (site.is_runtime ? PFX_FRAME_RUNTIME : 0) |
                         (file.is_in_reach() ? 0 : PFX_FRAME_NO_FILE) |
                         (file.is_interpreter ? PFX_FRAME_INTERPRETER : 0);
  // A program that was rebuilt has other instructions around the same call.
  std::string version;
  const ForeignFile* source = file.module ? file.module->file().image().file() : nullptr;
  if (disassembler_ && source && file.build_id.empty()) {
    version = fmt::format("{}.{}", source->status().modified_s, source->status().modified_ns);
  }
  return id_of(flags, offset, file.path, file.build_id, levels, version);
}

std::optional<uint32_t> FrameWriter::outside_files(const RawFrame& frame,
                                                   const PerfMap::Function* function) {
  if (frame.is_sampled && function && function->has_just_replaced) function = nullptr;
  // Generated code is replaced, so its return addresses do not repeat either.
  const bool as_whole_function = frame.is_sampled && is_crowded();
  const Level level =
      function ? Level{function->name, as_whole_function ? 0 : frame.pc - function->start}
               : Level{};
  return id_of(0, as_whole_function ? 0 : frame.pc,
               frame.region || function ? generated_code : unknown_code, {}, std::span(&level, 1));
}

std::optional<uint32_t> FrameWriter::in_stub(std::string_view name, uint64_t pc, uint64_t start) {
  return id_of(PFX_FRAME_INTERPRETER, pc, generated_code, {},
               std::array{Level{std::string(name), pc - start}});
}

uint32_t FrameWriter::in_language(const LanguageFrame& frame) {
  const Level level{std::string(frame.function), 0, {std::string(frame.file), {}, frame.line}};
  const auto id = id_of(frame.flags | PFX_FRAME_LANGUAGE, 0, frame.language, {}, {&level, 1});
  return id ? *id
            : id_of(PFX_FRAME_LANGUAGE, 0, frame.language, {}, std::array{Level{}}).value_or(0);
}

uint32_t FrameWriter::cut(std::string_view reason) {
  return id_of(PFX_FRAME_CUT, 0, {}, {}, std::array{Level{std::string(reason)}}).value_or(0);
}

std::optional<uint32_t> FrameWriter::id_of(uint16_t flags, uint64_t address,
                                           std::string_view module, std::string_view build_id,
                                           std::span<const Level> levels,
                                           std::string_view code_version) {
  key_.clear();
  append_text(key_, module);
  append_text(key_, build_id);
  for (const Level& level : levels) {
    const auto offset = static_cast<__u32>(level.function.empty() ? 0 : level.offset);
    key_ += as_text(bytes_of(pfx_frame_level{offset, level.position.line}));
    append_text(key_, level.function);
    append_text(key_, level.position.file);
  }
  const size_t tail_bytes = key_.size();
  key_.append(as_text(bytes_of(address))).append(as_text(bytes_of(flags))).append(code_version);
  if (const auto known = ids_.find(key_); known != ids_.end()) return known->second;

  const bool is_fileless = module == generated_code || module == unknown_code;
  const bool is_full = ids_.size() >= max_frames || defined_bytes_ >= max_defined_bytes ||
                       (is_fileless && fileless_frames_ >= max_fileless_frames);
  const bool is_mark =
      flags & PFX_FRAME_CUT || (flags == PFX_FRAME_LANGUAGE && levels.front().function.empty());
  if (is_full && !is_mark) return std::nullopt;
  fileless_frames_ += is_fileless;
  defined_bytes_ += key_.size();
  const auto id = static_cast<uint32_t>(ids_.size());
  ids_.emplace(key_, id);
  append_record(
      stream_, PFX_RECORD_FRAME,
      pfx_frame{
          {.flags = flags, .time_ns = time_ns_}, address, id, static_cast<__u32>(levels.size())},
      std::as_bytes(std::span(key_).first(tail_bytes)));
  return id;
}

void FrameWriter::list_call_site(std::span<const RawFrame> frames) {
  if (!disassembler_) return;
  const auto own = std::ranges::find_if(frames, [](const RawFrame& frame) {
    return !frame.id && (!frame.site || !frame.site->is_runtime);
  });
  if (own == frames.end() || !own->site) return;
  const std::optional<uint32_t> id = in_file(*own);
  if (!id || listed_.size() >= max_listings || !listed_.insert(*id).second) return;
  const auto linked = own->region->linked_address(own->pc);
  if (!linked) return;
  Module& module = *own->region->module();
  const uint64_t to_offset = file_offset(*own->region, own->pc) - *linked;

  pfx_listing listing{{.time_ns = time_ns_}, *id, 0};
  std::string tail;
  const auto add_line = [&](uint64_t address, uint64_t end, std::string_view text) {
    tail += as_text(bytes_of(pfx_listing_line{address, end}));
    append_text(tail, text);
    ++listing.lines;
  };
  DebugInfo* info = module.debug_info();
  SourcePosition shown;
  for (const Instruction& line : disassembler_->around(module, own->site->address, own->is_thumb)) {
    SourcePosition position = info ? info->position(line.address) : SourcePosition{};
    if (position.line != 0 && (position.line != shown.line || position.file != shown.file)) {
      shown = std::move(position);
      const std::string source = module.source_line(shown);
      add_line(
          line.address, 0,
          fmt::format("{}:{}{}{}", shown.file, shown.line, source.empty() ? "" : "  ", source));
    }
    add_line(line.address, line.end + to_offset, line.text);
  }
  append_record(stream_, PFX_RECORD_LISTING, listing, std::as_bytes(std::span(tail)));
}

}  // namespace pfx
