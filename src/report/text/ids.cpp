#include "pfx/report/text/ids.hpp"

namespace pfx {

void append_thread_name(TextBuffer& out, const Thread& thread) {
  out += '<';
  append_escaped(out, std::as_bytes(std::span(thread.comm)), HexStrings::none, "<>");
  out += '>';
}

void IdAnnotator::set_thread(const Thread& thread, const TraceContext& context) {
  viewer_ = &thread;
  context_ = &context;
}

void IdAnnotator::after_process_id(int32_t id, IdKind kind, TextBuffer& out) {
  const bool is_task = kind == IdKind::thread || kind == IdKind::process;
  // A group or a session has the id of its leader; calls such as kill negate it.
  const auto inner_id = static_cast<uint32_t>(id < -1 && !is_task ? -int64_t{id} : id);
  if (inner_id == 0 || viewer_ == nullptr) return;
  const Thread* thread = context_->find_thread_seen_by(*viewer_, inner_id);
  if (thread == nullptr) return;
  if (names_ && is_task) append_thread_name(out, *thread);
  if (translates_ && thread->tid != inner_id) {
    out += " /* ";
    out.append_number(thread->tid);
    out += " in strace's PID NS */";
  }
}

}  // namespace pfx
