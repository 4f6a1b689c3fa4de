#include "pfx/formats/perfetto/callstacks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pfx/base/error.hpp"
#include "pfx/base/units.hpp"

namespace pfx::perfetto {

Callstacks::Id Callstacks::id_of(Interned table, std::string_view key) {
  constexpr size_t entry_bytes = 96;
  key_.assign(1, static_cast<char>(table)).append(key);
  const auto [known, is_new] = ids_.try_emplace(key_, ids_.size() + 1);
  if (is_new) bytes_ += key_.size() + entry_bytes;
  return {known->second, is_new};
}

uint64_t Callstacks::intern_text(Message<Interned>& data, Interned table, std::string_view text) {
  const auto [id, is_new] = id_of(table, text);
  if (!is_new) return id;
  Message<InternedText> entry(data, table);
  entry.add_uint64(InternedText::id, id);
  entry.add_string(InternedText::text, printable(text));
  return id;
}

uint64_t Callstacks::intern_module(Message<Interned>& data, std::string_view path) {
  const auto [id, is_new] = id_of(Interned::mapping, path);
  if (!is_new) return id;
  if (path.starts_with('/')) path.remove_prefix(1);  // the reader puts one before each path
  const uint64_t path_id = intern_text(data, Interned::mapping_path, path);
  Message<InternedMapping> entry(data, Interned::mapping);
  entry.add_uint64(InternedMapping::id, id);
  entry.add_uint64(InternedMapping::path, path_id);
  return id;
}

uint64_t Callstacks::intern_frame(Message<Interned>& data, const CodeFrame& frame) {
  const uint64_t name = intern_text(data, Interned::function_name, brief_name(frame));
  const uint64_t module =
      intern_module(data, frame.language.empty() ? frame.module : frame.language);
  const auto [id, is_new] =
      id_of(Interned::frame, fmt::format("{} {} {}", name, module, frame.address));
  if (!is_new) return id;
  Message<InternedFrame> entry(data, Interned::frame);
  entry.add_uint64(InternedFrame::id, id);
  entry.add_uint64(InternedFrame::function_name, name);
  entry.add_uint64(InternedFrame::mapping, module);
  entry.add_uint64(InternedFrame::address, frame.address);
  return id;
}

uint64_t Callstacks::intern(Message<Packet>& packet, std::string_view stack) {
  constexpr size_t most_bytes = 16 * mebibyte;
  if (bytes_ > most_bytes) {
    ids_.clear();
    bytes_ = 0;
  }
  packet.add_uint32(Packet::sequence_flags,
                    ids_.empty() ? clears_interned | needs_interned : uint32_t{needs_interned});
  stack = frames_.folded(stack, folded_);
  const auto [id, is_new] = id_of(Interned::callstack, stack);
  if (!is_new) return id;

  Message<Interned> data(packet, Packet::interned_data);
  std::vector<uint64_t> frame_ids;
  frames_.for_each_frame(stack, [&](uint32_t, const Frame& frame) {
    if (frame.is_cut()) return frame_ids.push_back(intern_frame(data, {.function = "[stack cut]"}));
    for (const CodeFrame& function : frame.functions)
      frame_ids.push_back(intern_frame(data, function));
  });
  // The reader takes a stack without frames for an error.
  if (frame_ids.empty()) frame_ids.push_back(intern_frame(data, {.function = "[unknown]"}));
  std::ranges::reverse(frame_ids);
  Message<InternedCallstack> entry(data, Interned::callstack);
  entry.add_uint64(InternedCallstack::id, id);
  for (const uint64_t frame : frame_ids) entry.add_uint64(InternedCallstack::frame, frame);
  return id;
}

}  // namespace pfx::perfetto
