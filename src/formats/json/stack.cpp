#include "pfx/formats/json/stack.hpp"

namespace pfx {
namespace {

void write_frame(JsonWriter& json, const CodeFrame& frame) {
  json.element().raw("{");
  const bool is_native = frame.language.empty();
  if (!is_native) json.text_field("language", frame.language);
  if (!frame.module.empty()) json.text_field("module", frame.module);
  if (is_native) json.key("address").address(frame.address);
  if (!frame.function.empty()) {
    json.text_field("function", frame.function);
    if (is_native) json.key("offset").number(frame.offset);
  } else if (!is_native) {
    json.key("unknown").raw("true");
  }
  if (!frame.file.empty()) {
    json.text_field("file", frame.file);
    if (is_native || frame.line != 0) json.key("line").number(frame.line);
  }
  if (!frame.build_id.empty()) json.text_field("build_id", frame.build_id);
  if (frame.inlined) json.key("inlined").raw("true");
  json.raw("}");
}

}  // namespace

void write_stack(JsonWriter& json, const FrameTable& frames, std::string_view stack) {
  StackWriter(frames).write(json, stack);
}

const std::string& StackWriter::text_of(uint32_t id, const Frame& frame) {
  constexpr size_t max_kept_bytes = 4 << 20;
  if (const auto known = texts_.find(id); known != texts_.end()) return known->second;
  if (kept_bytes_ > max_kept_bytes) {
    texts_.clear();
    kept_bytes_ = 0;
  }
  TextBuffer text;
  JsonWriter json(text);
  json.raw("[");  // so that the first gets no comma
  for (const CodeFrame& function : frame.functions) write_frame(json, function);
  kept_bytes_ += text.view().size();
  return texts_[id] = text.view().substr(1);
}

void StackWriter::write(JsonWriter& json, std::string_view stack) {
  if (stack.empty()) return;
  bool is_cut = false;
  json.key("stack").raw("[");
  frames_.for_each_frame(stack, [&](uint32_t id, const Frame& frame) {
    is_cut |= frame.is_cut();
    if (!frame.is_cut()) json.element().raw(text_of(id, frame));
  });
  json.raw("]");
  if (is_cut) json.key("stack_truncated").raw("true");
}

}  // namespace pfx
