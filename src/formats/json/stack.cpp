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
  if (stack.empty()) return;
  bool is_cut = false;
  json.key("stack").raw("[");
  frames.for_each_frame(stack, [&](uint32_t, const Frame& frame) {
    is_cut |= frame.is_cut();
    if (frame.is_cut()) return;
    for (const CodeFrame& function : frame.functions) write_frame(json, function);
  });
  json.raw("]");
  if (is_cut) json.key("stack_truncated").raw("true");
}

}  // namespace pfx
