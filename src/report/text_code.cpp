#include "pfx/report/text_code.hpp"

namespace pfx {

void CodeLabels::after_address(uint64_t address, TextBuffer& out) {
  const std::string_view name = call_ ? frames_.address_name(*call_, address) : "";
  if (name.empty()) return;
  out += " /* ";
  append_escaped(out, std::as_bytes(std::span(name)));
  out += " */";
}

void CodeLabels::after_call(const Call& call, TextBuffer& out) {
  if (!prints_stacks_) return;
  frames_.for_each_frame(FrameTable::stack_of(call),
                         [&](uint32_t, const Frame& frame) { out += frame.text; });
}

std::string_view CodeLabels::summary_key(const Call& call) {
  key_.clear();
  if (const std::string_view lock = frames_.lock_of(call); !lock.empty()) {
    key_.append("lock ").append(as_one_line(lock));
  }
  frames_.for_each_frame(FrameTable::stack_of(call),
                         [&](uint32_t, const Frame& frame) { key_ += frame.lines; });
  if (!key_.empty()) key_.pop_back();
  return key_;
}

}  // namespace pfx
