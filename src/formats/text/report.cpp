#include "pfx/formats/text/report.hpp"

#include <sys/wait.h>

#include <cstdlib>
#include <map>
#include <tuple>

#include <fmt/core.h>
#include "described/trait.hpp"
#include "pfx/formats/text/namespaces.hpp"

namespace pfx {
namespace {

constexpr std::string_view unfinished = " <unfinished ...>";
constexpr std::string_view detached = " <detached ...>";
constexpr std::string_view cut_short = " /* capture cut short */";
constexpr int restart_with_block = 516;  // ERESTART_RESTARTBLOCK

constexpr std::string_view loss_color = "\033[31m";

bool uses_color(ColorWhen when, const Output& output) {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value != nullptr ? value : "");
  };
  return when == ColorWhen::always || (when == ColorWhen::automatic && output.is_terminal() &&
                                       variable("NO_COLOR").empty() && variable("TERM") != "dumb");
}

std::string_view mode_name(Abi abi) {
  if (abi == Abi::x32) return "x32";
  return pointer_size(abi) == 4 ? "32 bit" : "64 bit";
}

void append_signal_name(TextBuffer& out, int number) {
  const std::string_view name = signal_name(number);
  name.empty() ? out.append_number(number) : out.append(name);
}

}  // namespace

ReportRecipe text_report(const ReportConfig& common, const TextConfig& config,
                         const NumberSet& signals) {
  CaptureNeeds needs = needs_of_shown_calls(common);
  needs.exact_times = config.shows_times();
  if (config.thread_names || common.details.pid_translation) {
    needs.merge({.copies = for_every_call({.memory = false, .process_ids = true})});
  }
  if (config.new_namespaces) needs.merge(needs_of_new_namespaces());
  return {needs, [&](const ReportTools& tools) {
            return std::make_unique<TextReport>(tools, common, config, signals);
          }};
}

TextReport::TextReport(const ReportTools& tools, const ReportConfig& common, TextConfig config,
                       NumberSet signals)
    : output_(tools.output),
      frames_(tools.frames),
      common_(common),
      config_(config),
      details_(common.details),
      signals_(std::move(signals)),
      leader_(config_, details_),
      writer_(tools) {}

void TextReport::on_start(const TraceContext& context) {
  context_ = &context;
  const auto make_line = [this,
                          color = uses_color(config_.color, output_)](const TraceContext& tables) {
    return std::make_unique<TextLine>(common_, config_, color, frames_, tables);
  };
  line_ = make_line(context);
  if (!TextLine::looks_beyond_the_call(common_, config_)) writer_.allow_workers(context, make_line);
  leader_.set_clock(context);
  const uint16_t flags = context.start.header.flags;
  always_identify_ = (flags & PFX_START_OPEN_ENDED) != 0 ||
                     ((flags & PFX_START_FOLLOWS) != 0 && !output_.is_stderr());
}

void TextReport::on_thread(const Thread& thread, const Thread* parent, uint64_t /*time_ns*/) {
  const Abi abi = parent != nullptr ? threads_[*parent].abi : context_->host;
  threads_[thread] = {.abi = abi};
  // A file is searched and read out of order, so its lines keep their ids from here on.
  always_identify_ |= !output_.is_stderr() && threads_.size() > 1;
}

void TextReport::on_exec(const Exec& exec) {
  const Thread& thread = *exec.thread;
  now_ns_ = exec.time_ns;
  if (!exec.changed_id()) return;
  if (ThreadState& state = threads_[thread]; state.open_width) {
    text() += " <pid changed to ";
    text().append_number(thread.tid);
    close_line(state, " ...>");
  }
  threads_[thread].took_leaders_id = true;
  threads_[thread].latest_in_file_ns = std::exchange(superseded_file_ns_, std::nullopt);
  if (details_.quiet.thread_execve) return;
  begin_line(thread, exec.time_ns);
  text() += "+++ superseded by execve in pid ";
  text().append_number(exec.old_tid);
  text() += " +++\n";
  send();
}

void TextReport::on_thread_end(const ThreadEnd& end) {
  const Thread& thread = *end.thread;
  now_ns_ = end.time_ns;
  if (end.detached) {
    detach(threads_[thread]);
    return threads_.erase(thread);
  }
  end_without_result(thread, "?");
  if (end.superseded) {
    superseded_file_ns_ = threads_[thread].latest_in_file_ns;
    return threads_.erase(thread);
  }
  if (!WIFSIGNALED(end.status) && !details_.quiet.exit) {
    begin_line(thread, end.time_ns);
    text() += "+++ exited with ";
    text().append_number(WEXITSTATUS(end.status));
    text() += " +++\n";
  } else if (WIFSIGNALED(end.status) && signals_.contains(WTERMSIG(end.status))) {
    begin_line(thread, end.time_ns);
    text() += "+++ killed by ";
    append_signal_name(text(), WTERMSIG(end.status));
    text() += WCOREDUMP(end.status) ? " (core dumped) +++\n" : " +++\n";
  }
  send();
  threads_.erase(thread);
}

void TextReport::on_blocked(const Call& call) {
  if (call.operation != 0) return print_blocked_operation(call);
  ThreadState& state = threads_[*call.thread];
  now_ns_ = call.exit_ns;
  line_->set_call(&call);
  begin_call(call, state, CallPart::entry);
  if (call.cut_short) text() += cut_short;
  line_->set_call(nullptr);
  state.blocked = true;
  state.open_width = line_->width();
  state.tid = call.thread->tid;
  if (!output_.is_per_thread()) open_ = &state;
  send();
  line_->append_stack(call, text());
  state.detached_lines = text().view();
  text().clear();
}

// The thread may be in the middle of a syscall, which must still be resumed after this line.
template <typename Print>
void TextReport::print_operation(const Call& call, const Print& print) {
  ThreadState& state = threads_[*call.thread];
  close_line(state, unfinished);
  auto of_syscall = std::tie(state.number, state.subcall, state.interrupted, state.blocked,
                             state.has_exit_arguments);
  const auto saved = std::tuple(state.number, state.subcall, state.interrupted, state.blocked,
                                state.has_exit_arguments);
  state.blocked = false;
  print(state);
  of_syscall = saved;
}

// Unlike a syscall's line, an operation's is never resumed: its end gets a whole line.
void TextReport::print_blocked_operation(const Call& call) {
  const bool is_last = call.state == CallState::detached;
  print_operation(call, [&](ThreadState& state) {
    line_->set_call(&call);
    begin_call(call, state, CallPart::entry);
    line_->set_call(nullptr);
    text() += is_last ? detached : unfinished;
    text() += '\n';
    if (is_last) line_->append_stack(call, text());
    send();
  });
}

// Nearly every line comes this way, and calls between its many small steps would take much time.
[[gnu::flatten]] void TextReport::on_call(const Call& call) {
  call.is_syscall() ? print_call(call, threads_[*call.thread]) : print_ended_operation(call);
}

[[gnu::noinline]] void TextReport::print_ended_operation(const Call& call) {
  if (call.state == CallState::unavailable) return;  // it is among the lost calls
  print_operation(call, [&](ThreadState& state) { print_call(call, state); });
}

void TextReport::print_call(const Call& call, ThreadState& state) {
  now_ns_ = call.exit_ns;
  if (writer_.defers() && call.state == CallState::returned && !state.blocked && !call.cut_short &&
      !call.has(Trait::resumes_interrupted_call)) {
    begin_line_of(call, state);
    writer_.write_call(text().view(), call);
    text().clear();
  } else {
    write_call(call, state);
  }
  state.interrupted = call.error() == restart_with_block ? call.syscall() : nullptr;
}

void TextReport::write_call(const Call& call, ThreadState& state) {
  const bool returned = call.state == CallState::returned;
  line_->set_call(&call);
  if (call.resumed && state.blocked) {
    resume_call(*call.thread, state, call.exit_ns, address_of(call));
    if (returned) line_->add_exit_arguments(call);
  } else {
    begin_call(call, state, returned ? CallPart::whole : CallPart::entry);
  }
  if (call.cut_short) text() += cut_short;
  if (!returned && state.has_exit_arguments) text() += unfinished;
  end_arguments(state);
  line_->end_call(call);
  line_->set_call(nullptr);
  send();
}

void TextReport::on_abandoned(const Thread& thread) {
  end_without_result(thread, "? <unavailable>");
}

void TextReport::on_signal(const Signal& signal) {
  const uint64_t address = signal.instruction_pointer;
  now_ns_ = signal.time_ns;
  begin_line(*signal.thread, signal.time_ns, address);
  text() += "--- ";
  append_signal_name(text(), signal.number);
  line_->end_signal(signal);
  send();
  if (signal.stops) write_stop(*signal.thread, signal.number, signal.time_ns, address);
}

void TextReport::on_stop(const Thread& thread, int signal, uint64_t time_ns) {
  write_stop(thread, signal, time_ns, 0);
}

void TextReport::write_stop(const Thread& thread, int signal, uint64_t time_ns, uint64_t address) {
  begin_line(thread, time_ns, address);
  text() += "--- stopped by ";
  append_signal_name(text(), signal);
  text() += " ---\n";
  send();
}

void TextReport::on_lost(const Thread* thread, uint64_t calls, uint64_t time_ns) {
  if (thread != nullptr) {
    threads_[*thread].interrupted = nullptr;
    begin_line(*thread, time_ns);
  } else {
    close_open_line();
    output_.select_thread(0);
    leader_.append(text(), PidStyle::none, {.time_ns = time_ns, .abi = context_->host});
  }
  line_->paint(loss_color);
  text() += "+++ lost ";
  text().append_number(calls);
  text() += " calls +++";
  line_->paint(plain_color);
  text() += '\n';
  send();
}

void TextReport::on_tick(uint64_t time_ns) {
  now_ns_ = time_ns;
  writer_.flush();
}

void TextReport::on_finish(const TraceEnd& /*end*/) {
  if (open_ != nullptr) detach(*open_);
  std::map<uint32_t, ThreadState*> blocked;
  for (auto& [key, state] : threads_) {
    if (state.blocked) blocked[state.tid] = &state;
  }
  for (const auto& [tid, state] : blocked) detach(*state);
  writer_.catch_up();
  output_.select_thread(0);
  output_.flush();
}

void TextReport::end_open_line() {
  close_open_line();
  writer_.catch_up();
}

void TextReport::close_open_line() {
  if (open_ != nullptr) close_line(*open_, unfinished);
}

void TextReport::select(const Thread& thread) {
  output_.select_thread(thread.tid);
  line_->set_thread(thread);
}

PidStyle TextReport::pid_style() const {
  if (config_.always_show_pid) return PidStyle::plain;
  if (output_.is_per_thread() || (!always_identify_ && threads_.size() <= 1)) return PidStyle::none;
  return output_.is_stderr() ? PidStyle::bracketed : PidStyle::plain;
}

void TextReport::begin_line(const Thread& thread, uint64_t time_ns, uint64_t address) {
  close_open_line();
  ThreadState& state = threads_[thread];
  if (state.open_width) close_line(state, unfinished);
  select(thread);
  const PidStyle style = pid_style();
  if (leader_.is_only_pid(thread)) return leader_.append_pid(text(), style, thread);
  leader_.append(text(), style,
                 {&thread, time_ns, state.abi, state.number, address, line_.get(),
                  output_.is_per_thread() ? &state.latest_in_file_ns : nullptr});
}

void TextReport::begin_line_of(const Call& call, ThreadState& state) {
  if (call.abi != state.abi) note_abi(call, state);
  state.number = call.number;
  state.subcall = call.subcall;
  begin_line(*call.thread, call.entry_ns, address_of(call));
}

void TextReport::begin_call(const Call& call, ThreadState& state, CallPart part) {
  begin_line_of(call, state);
  std::string_view resumed;
  if (call.has(Trait::resumes_interrupted_call))
    resumed = state.interrupted != nullptr ? state.interrupted->name() : "system call";
  state.took_leaders_id = false;
  state.has_exit_arguments = line_->begin_call(call, part, resumed);
}

void TextReport::resume_call(const Thread& thread, ThreadState& state, uint64_t time_ns,
                             uint64_t address) {
  if (state.open_width) {
    open_ = nullptr;
    return select(thread);
  }
  begin_line(thread, time_ns, address);
  NameBuffer buffer;
  text() += "<... ";
  text() += syscall_name(state.abi, state.number.value_or(0), state.subcall, buffer);
  text() += " resumed>";
}

void TextReport::end_arguments(ThreadState& state) {
  line_->end_arguments(state.open_width.value_or(0));
  state.open_width.reset();
  state.blocked = false;
}

void TextReport::end_without_result(const Thread& thread, std::string_view result) {
  ThreadState& state = threads_[thread];
  if (!state.blocked || state.took_leaders_id) return;
  resume_call(thread, state, now_ns_);
  if (state.has_exit_arguments) text() += unfinished;
  end_arguments(state);
  text() += result;
  text() += '\n';
  send();
}

void TextReport::detach(ThreadState& state) {
  const Thread* thread = context_->find_thread(state.tid);
  if (!std::exchange(state.blocked, false) || state.detached_lines.empty() || !thread) {
    return close_line(state, detached);
  }
  resume_call(*thread, state, now_ns_);
  state.open_width.reset();
  text() += detached;
  text() += '\n';
  text() += state.detached_lines;
  send();
}

void TextReport::close_line(ThreadState& state, std::string_view ending) {
  if (!std::exchange(state.open_width, std::nullopt)) return;
  open_ = nullptr;
  output_.select_thread(state.tid);
  text() += ending;
  text() += '\n';
  send();
}

void TextReport::note_abi(const Call& call, ThreadState& state) {
  state.abi = call.abi;
  if (details_.quiet.personality) return;
  begin_line(*call.thread, call.entry_ns, address_of(call));
  text() += "[ Process PID=";
  text().append_number(call.thread->tid);
  text() += " runs in ";
  text() += mode_name(call.abi);
  text() += " mode. ]\n";
  send();
}

uint64_t TextReport::address_of(const Call& call) const {
  if (!details_.instruction_pointer) return 0;
  return code_position(call.captured, call.gate).value_or(CodePosition{}).instruction_pointer;
}

void TextReport::send() {
  writer_.write(text().view());
  text().clear();
}

}  // namespace pfx
