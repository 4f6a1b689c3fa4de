#include "pfx/symbols/frame_table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "described/trait.hpp"
#include "pfx/base/byte_cursor.hpp"
#include "pfx/base/error.hpp"
#include "pfx/base/words.hpp"
#include "pfx/syscalls/catalog.hpp"

namespace pfx {
namespace {

std::string language_line_of(const CodeFrame& frame) {
  if (frame.function.empty()) return fmt::format("[unknown {} frames]", frame.language);
  std::string line(frame.function);
  if (!frame.file.empty()) {
    line += frame.line != 0 ? fmt::format(" ({}:{})", frame.file, frame.line)
                            : fmt::format(" ({})", frame.file);
  }
  return frame.inlined ? line + " (inlined)" : line;
}

std::string line_of(const CodeFrame& frame) {
  if (!frame.language.empty()) return language_line_of(frame);
  std::string line = fmt::format("{}({}", frame.module, frame.function);
  if (!frame.function.empty()) line += fmt::format("+{:#x}", frame.offset);
  line += fmt::format(") [{:#x}]", frame.address);
  if (!frame.file.empty()) line += fmt::format(" at {}:{}", frame.file, frame.line);
  if (frame.inlined) line += " (inlined)";
  if (!frame.build_id.empty()) line += fmt::format(" build-id {}", frame.build_id);
  return line;
}

bool starts_program(const Frame& frame) {
  return frame.flags & PFX_FRAME_RUNTIME || frame.functions.back().function == "_start";
}

}  // namespace

std::string brief_name(const CodeFrame& frame) {
  if (!frame.language.empty()) {
    return language_line_of({.language = frame.language,
                             .function = frame.function,
                             .file = file_name(frame.file),
                             .line = frame.line});
  }
  if (!frame.function.empty()) return std::string(frame.function);
  return fmt::format("{}+{:#x}", file_name(frame.module), frame.address);
}

std::string as_one_line(std::string_view text) {
  std::string line;
  for (const char& character : text) {
    line += character == '\n' ? std::string_view("\\012") : std::string_view(&character, 1);
  }
  return line + '\n';
}

void FrameTable::on_other_record(const pfx_header& header, Bytes record) {
  if (header.type == PFX_RECORD_FRAME) add_frame(record);
  if (header.type == PFX_RECORD_LISTING) add_listing(record);
}

void FrameTable::add_frame(Bytes record) {
  const auto head = load<pfx_frame>(record);
  if (head.id != frames_.size()) return;
  Frame& frame = frames_.emplace_back();
  read_frame(frame, record, head.header.flags);
  frame.folded_id = head.id;
  if (!frame.is_known_in_language()) return;

  const CodeFrame& place = frame.functions.back();
  const auto [known, is_new] =
      folded_ids_.try_emplace(fmt::format("{1}{0}{2}{0}{3}{0}{4}", '\0', place.language,
                                          place.function, place.file, place.line),
                              head.id);
  if (is_new && frame.flags & PFX_FRAME_INLINED) {
    known->second = static_cast<uint32_t>(uninlined_.size()) | uninlined_bit;
    read_frame(uninlined_.emplace_back(), record, frame.flags & ~PFX_FRAME_INLINED);
    uninlined_.back().folded_id = known->second;
  }
  frame.folded_id = known->second;
}

void FrameTable::read_frame(Frame& frame, Bytes record, uint16_t flags) const {
  frame.definition = as_text(record);
  ByteCursor fields(std::as_bytes(std::span(frame.definition)));
  const auto head = fields.take<pfx_frame>();
  frame.flags = flags;
  CodeFrame function{.module = fields.take_text(), .address = head.address};
  const std::string_view build_id = fields.take_text();
  if (frame.flags & PFX_FRAME_NO_FILE) function.build_id = build_id;
  if (frame.flags & PFX_FRAME_LANGUAGE) std::swap(function.language, function.module);
  const bool shows_source = wanted_.source || !function.language.empty();

  for (uint32_t index = 0;; ++index) {
    const auto level = fields.take<pfx_frame_level>();
    function.offset = level.offset;
    function.function = fields.take_text();
    const std::string_view file = fields.take_text();
    function.file = shows_source ? file : "";
    function.line = shows_source ? level.line : 0;
    const bool is_last = index + 1 >= head.levels || fields.empty();
    function.inlined = !is_last || frame.flags & PFX_FRAME_INLINED;
    if (wanted_.source || is_last) frame.functions.push_back(function);
    if (is_last) break;
  }
  for (const CodeFrame& shown : frame.functions) {
    const std::string line =
        frame.is_cut() ? fmt::format("... stack cut: {}", shown.function) : line_of(shown);
    frame.lines += as_one_line(line);
    frame.text += fmt::format(" > {}\n", frame.shown_lines.emplace_back(printable(line)));
  }
}

void FrameTable::add_listing(Bytes record) {
  ByteCursor fields(record);
  const auto head = fields.take<pfx_listing>();
  std::vector<ListingLine>& lines = listings_[head.frame] = {};
  while (lines.size() < head.lines && !fields.empty()) {
    lines.push_back({fields.take<pfx_listing_line>(), std::string(fields.take_text())});
  }
}

std::string_view FrameTable::stack_of(const Call& call) {
  return as_text(call.captured.find(PFX_ITEM_FRAMES, Phase::entry).value_or(Bytes{}));
}

std::string_view FrameTable::folded(std::string_view stack, std::string& buffer) const {
  if (folded_ids_.empty()) return stack;
  size_t language_frames = 0;
  for_each_frame(stack, [&](uint32_t, const Frame& frame) {
    language_frames += frame.is_known_in_language();
  });
  if (language_frames == 0) return stack;
  buffer.clear();
  for_each_frame(stack, [&](uint32_t, const Frame& frame) {
    if (frame.is_known_in_language()) {
      --language_frames;
    } else if (frame.flags & PFX_FRAME_INTERPRETER ||
               (language_frames == 0 && starts_program(frame))) {
      return;
    }
    buffer += as_text(bytes_of(frame.folded_id));
  });
  return buffer;
}

std::vector<const Frame*> FrameTable::frames_of(std::string_view stack) const {
  std::vector<const Frame*> frames;
  for_each_frame(stack, [&](uint32_t, const Frame& frame) { frames.push_back(&frame); });
  return frames;
}

std::string FrameTable::flame_line(std::string_view root, std::string_view stack,
                                   std::initializer_list<std::string_view> leaves) const {
  std::vector<std::string> names;
  for_each_frame(stack, [&](uint32_t, const Frame& frame) {
    for (const CodeFrame& function : frame.functions)
      names.push_back(frame.is_cut() ? "[stack cut]" : brief_name(function));
  });
  names.emplace_back(root);
  std::ranges::reverse(names);
  for (const std::string_view leaf : leaves) {
    if (!leaf.empty()) names.emplace_back(leaf);
  }

  std::string line;
  for (const std::string& name : names) {
    if (&name != names.data()) line += ';';
    for (const char character : printable(name)) {
      line += character == ';' ? std::string_view("\\073") : std::string_view(&character, 1);
    }
  }
  return line;
}

std::span<const ListingLine> FrameTable::listing_of(uint32_t frame) const {
  const auto found = listings_.find(frame);
  return found == listings_.end() ? std::span<const ListingLine>() : found->second;
}

std::string_view FrameTable::lock_of(const Call& call) {
  if (!wanted_.symbols || !call.syscall() || !call.syscall()->has(Role::lock)) return "";
  return address_name(call, reader_.read(call).number(Role::lock).value_or(0));
}

std::optional<std::string> FrameTable::lines_of(const Call& call) const {
  std::string lines;
  std::string buffer;
  for_each_frame(folded(shown_stack(call), buffer),
                 [&](uint32_t, const Frame& frame) { lines += frame.lines; });
  if (lines.empty()) return std::nullopt;
  lines.pop_back();
  return lines;
}

std::string_view FrameTable::address_name(const Call& call, uint64_t address) {
  if (!wanted_.symbols) return {};
  return as_text(call.captured.find(PFX_ITEM_NAME, Phase::entry, address).value_or(Bytes{}));
}

}  // namespace pfx
