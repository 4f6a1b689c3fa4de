#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "pfx/decode/decoder.hpp"
#include "pfx/process/events.hpp"
#include "pfx/report/output.hpp"
#include "pfx/report/text_config.hpp"
#include "pfx/report/text_extension.hpp"
#include "pfx/report/text_leader.hpp"

namespace pfx {

// Prints events as strace does.
//
// A blocked call's line is left open, so that its result can follow on the same line. Any other
// line first closes it with "<unfinished ...>".
class TextReport final : public EventSink, private Annotator {
 public:
  // `signals` is the set of -e signal=, which also selects the "killed by" lines.
  TextReport(Output& output, TextConfig config, DecodeOptions options,
             NumberSet signals = NumberSet::everything());

  // The extension must outlive the report.
  void add(TextExtension& extension) { extensions_.push_back(&extension); }
  // Ends an open line, for another report that is about to write to the same output.
  void end_open_line();

  void on_start(const TraceContext& context) override;
  void on_thread(const Thread& thread, ThreadOrigin origin, const Thread* parent,
                 uint64_t time_ns) override;
  void on_exec(const Thread& thread, uint32_t old_tid, uint64_t time_ns) override;
  void on_thread_end(const ThreadEnd& end) override;
  void on_blocked(const Call& call) override;
  void on_call(const Call& call) override;
  void on_abandoned(const Thread& thread) override;
  void on_signal(const Signal& signal) override;
  void on_lost(const Thread* thread, uint64_t calls, uint64_t time_ns) override;
  void on_tick(uint64_t time_ns) override;
  void on_finish(const TraceEnd& end) override;

 private:
  struct ThreadState {
    Abi abi = Abi::x86_64;  // this and the next two are of its latest call
    std::optional<uint32_t> number;
    uint32_t subcall = 0;
    const Syscall* interrupted = nullptr;  // what restart_syscall would resume
    bool blocked = false;                  // the start of that call has been printed
    bool has_exit_arguments = false;
    std::optional<size_t> open_width;  // of its line, while that is open
  };

  void after_address(uint64_t address, TextBuffer& out) override;
  void after_process_id(int32_t id, IdKind kind, TextBuffer& out) override;
  void after_descriptor(const Descriptor& descriptor, TextBuffer& out) override;

  ThreadState& state_of(uint32_t tid);
  void forget(uint32_t tid);
  void set_call(const Call* call);
  void select(const Thread& thread);
  PidStyle pid_style() const;

  void begin_line(const Thread& thread, uint64_t time_ns, std::optional<uint64_t> address = {});
  void begin_call(const Call& call, ThreadState& state, CallPart part);
  void resume_call(const Thread& thread, ThreadState& state, uint64_t time_ns,
                   std::optional<uint64_t> address = {});
  void end_arguments(ThreadState& state);
  void end_without_result(const Thread& thread, std::string_view result);
  void close_line(uint32_t tid, std::string_view ending);
  void note_abi(const Call& call, ThreadState& state);
  std::optional<uint64_t> address_of(const Call& call) const;
  size_t line_width() const;
  void paint(std::string_view color);
  void send();

  Output& output_;
  TextConfig config_;
  DecodeOptions options_;
  NumberSet signals_;
  bool dumps_;
  TextBuffer line_;
  TextSink sink_;
  LineLeader leader_;
  std::unique_ptr<TextExtension> ids_;
  std::vector<TextExtension*> extensions_;
  const TraceContext* context_ = nullptr;
  std::unique_ptr<Decoder> decoder_;

  std::unordered_map<uint32_t, ThreadState> threads_;
  std::pair<uint32_t, ThreadState*> last_found_{};
  uint32_t open_tid_ = 0;  // whose line is open; with -ff each thread has its own instead
  bool always_identify_ = false;
  uint64_t now_ns_ = 0;
};

}  // namespace pfx
