#include "pfx/report/text/report.hpp"

#include <sys/wait.h>

#include <cstdlib>

#include "described/trait.hpp"
#include "pfx/report/text/code_labels.hpp"
#include "pfx/report/text/descriptor_labels.hpp"
#include "pfx/report/text/dump.hpp"
#include "pfx/report/text/ids.hpp"
#include "pfx/report/text/time_split.hpp"

namespace pfx {
namespace {

constexpr std::string_view unfinished = " <unfinished ...>";
constexpr std::string_view detached = " <detached ...>";
constexpr int restart_with_block = 516;  // ERESTART_RESTARTBLOCK

constexpr std::string_view name_color = "\033[33m";
constexpr std::string_view result_color = "\033[32m";
constexpr std::string_view loss_color = "\033[31m";
constexpr std::string_view plain = "\033[0m";

DecodeOptions with_color(DecodeOptions options, ColorWhen when, const Output& output) {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string_view(value != nullptr ? value : "");
  };
  options.color =
      when == ColorWhen::always || (when == ColorWhen::automatic && output.is_terminal() &&
                                    variable("NO_COLOR").empty() && variable("TERM") != "dumb");
  return options;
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
  return {needs, [&](const ReportTools& tools) {
            return std::make_unique<TextReport>(tools, common, config, signals);
          }};
}

TextReport::TextReport(const ReportTools& tools, const ReportConfig& common, TextConfig config,
                       NumberSet signals)
    : output_(tools.output),
      config_(config),
      details_(common.details),
      options_(with_color(common.decode, config_.color, output_)),
      signals_(std::move(signals)),
      dumps_(details_.dumps()),
      sink_(line_, options_, this),
      leader_(config_, details_) {
  if (config_.thread_names || details_.pid_translation) {
    extensions_.push_back(
        std::make_unique<IdAnnotator>(config_.thread_names, details_.pid_translation));
  }
  if (details_.descriptors.any()) {
    extensions_.push_back(
        std::make_unique<DescriptorLabels>(details_.descriptors, options_.hex_strings));
  }
  if (common.code.any()) extensions_.push_back(std::make_unique<CodeLabels>(tools.frames));
}

void TextReport::on_start(const TraceContext& context) {
  context_ = &context;
  decoder_ = std::make_unique<Decoder>(options_, context);
  leader_.set_clock(context.start);
  const uint16_t flags = context.start.header.flags;
  always_identify_ = (flags & PFX_START_OPEN_ENDED) != 0 ||
                     ((flags & PFX_START_FOLLOWS) != 0 && !output_.is_stderr());
}

void TextReport::on_thread(const Thread& thread, ThreadOrigin /*origin*/, const Thread* parent,
                           uint64_t /*time_ns*/) {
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
    line_ += " <pid changed to ";
    line_.append_number(thread.tid);
    close_line(state, " ...>");
  }
  threads_[thread].latest_in_file_ns = std::exchange(superseded_file_ns_, std::nullopt);
  if (details_.quiet.thread_execve) return;
  begin_line(thread, exec.time_ns);
  line_ += "+++ superseded by execve in pid ";
  line_.append_number(exec.old_tid);
  line_ += " +++\n";
  send();
}

void TextReport::on_thread_end(const ThreadEnd& end) {
  const Thread& thread = *end.thread;
  now_ns_ = end.time_ns;
  if (end.detached) {
    close_line(threads_[thread], detached);
    return threads_.erase(thread);
  }
  end_without_result(thread, "?");
  if (end.superseded) {
    superseded_file_ns_ = threads_[thread].latest_in_file_ns;
    return threads_.erase(thread);
  }
  if (!WIFSIGNALED(end.status) && !details_.quiet.exit) {
    begin_line(thread, end.time_ns);
    line_ += "+++ exited with ";
    line_.append_number(WEXITSTATUS(end.status));
    line_ += " +++\n";
  } else if (WIFSIGNALED(end.status) && signals_.contains(WTERMSIG(end.status))) {
    begin_line(thread, end.time_ns);
    line_ += "+++ killed by ";
    append_signal_name(line_, WTERMSIG(end.status));
    line_ += WCOREDUMP(end.status) ? " (core dumped) +++\n" : " +++\n";
  }
  send();
  threads_.erase(thread);
}

void TextReport::on_blocked(const Call& call) {
  ThreadState& state = threads_[*call.thread];
  now_ns_ = call.exit_ns;
  set_call(&call);
  begin_call(call, state, CallPart::entry);
  set_call(nullptr);
  state.blocked = true;
  state.open_width = line_width();
  state.tid = call.thread->tid;
  if (!output_.is_per_thread()) open_ = &state;
  send();
}

void TextReport::on_call(const Call& call) {
  ThreadState& state = threads_[*call.thread];
  const bool returned = call.state == CallState::returned;
  now_ns_ = call.exit_ns;
  set_call(&call);
  if (call.resumed && state.blocked) {
    resume_call(*call.thread, state, call.exit_ns, address_of(call));
    if (returned) decoder_->arguments(call, CallPart::exit, sink_);
  } else {
    begin_call(call, state, returned ? CallPart::whole : CallPart::entry);
  }
  if (!returned && state.has_exit_arguments) line_ += unfinished;
  end_arguments(state);
  paint(result_color);
  decoder_->result(call, sink_);
  paint(plain);
  if (const auto duration_ns = call.duration_ns(); duration_ns && config_.duration_precision) {
    line_ += " <";
    append_seconds(line_, *duration_ns, *config_.duration_precision);
    if (const auto split = details_.time_split ? time_split(call) : std::nullopt) {
      append_time_split(line_, *split, *config_.duration_precision);
    }
    line_ += '>';
  }
  line_ += '\n';
  if (dumps_ && returned) append_data_dump(line_, *decoder_, call, details_);
  for (const auto& extension : extensions_) extension->after_call(call, line_);
  set_call(nullptr);
  send();
  state.interrupted = call.error() == restart_with_block
                          ? find_syscall(call.abi, call.number, call.subcall)
                          : nullptr;
}

void TextReport::on_abandoned(const Thread& thread) {
  end_without_result(thread, "? <unavailable>");
}

void TextReport::on_signal(const Signal& signal) {
  std::optional<uint64_t> address;
  if (signal.instruction_pointer != 0) address = signal.instruction_pointer;
  now_ns_ = signal.time_ns;
  begin_line(*signal.thread, signal.time_ns, address);
  line_ += "--- ";
  append_signal_name(line_, signal.number);
  if (!signal.info.empty()) {
    line_ += ' ';
    decoder_->signal_info(signal.info, sink_);
    paint(plain);
  }
  line_ += " ---\n";
  for (const auto& extension : extensions_) extension->after_signal(signal, line_);
  send();
  if (!signal.stops) return;
  begin_line(*signal.thread, signal.time_ns, address);
  line_ += "--- stopped by ";
  append_signal_name(line_, signal.number);
  line_ += " ---\n";
  send();
}

void TextReport::on_lost(const Thread* thread, uint64_t calls, uint64_t time_ns) {
  if (thread != nullptr) {
    threads_[*thread].interrupted = nullptr;
    begin_line(*thread, time_ns);
  } else {
    end_open_line();
    output_.select_thread(0);
    leader_.append(line_, PidStyle::none, {.time_ns = time_ns, .abi = context_->host});
  }
  paint(loss_color);
  line_ += "+++ lost ";
  line_.append_number(calls);
  line_ += " calls +++";
  paint(plain);
  line_ += '\n';
  send();
}

void TextReport::on_tick(uint64_t time_ns) {
  now_ns_ = time_ns;
  output_.flush();
}

void TextReport::on_finish(const TraceEnd& /*end*/) {
  for (auto& [key, state] : threads_) close_line(state, detached);
  output_.select_thread(0);
  output_.flush();
}

void TextReport::end_open_line() {
  if (open_ != nullptr) close_line(*open_, unfinished);
}

void TextReport::after_address(uint64_t address, TextBuffer& out) {
  for (const auto& extension : extensions_) extension->after_address(address, out);
}

void TextReport::after_process_id(int32_t id, IdKind kind, TextBuffer& out) {
  for (const auto& extension : extensions_) extension->after_process_id(id, kind, out);
}

void TextReport::after_descriptor(const Descriptor& descriptor, TextBuffer& out) {
  for (const auto& extension : extensions_) extension->after_descriptor(descriptor, out);
}

void TextReport::set_call(const Call* call) {
  for (const auto& extension : extensions_) extension->set_call(call);
}

void TextReport::select(const Thread& thread) {
  output_.select_thread(thread.tid);
  for (const auto& extension : extensions_) extension->set_thread(thread, *context_);
}

PidStyle TextReport::pid_style() const {
  if (config_.always_show_pid) return PidStyle::plain;
  if (output_.is_per_thread() || (!always_identify_ && threads_.size() <= 1)) return PidStyle::none;
  return output_.is_stderr() ? PidStyle::bracketed : PidStyle::plain;
}

void TextReport::begin_line(const Thread& thread, uint64_t time_ns,
                            std::optional<uint64_t> address) {
  end_open_line();
  ThreadState& state = threads_[thread];
  if (state.open_width) close_line(state, unfinished);
  select(thread);
  leader_.append(line_, pid_style(),
                 {&thread, time_ns, state.abi, state.number, address, this,
                  output_.is_per_thread() ? &state.latest_in_file_ns : nullptr});
}

void TextReport::begin_call(const Call& call, ThreadState& state, CallPart part) {
  if (call.abi != state.abi) note_abi(call, state);
  state.number = call.number;
  state.subcall = call.subcall;
  begin_line(*call.thread, call.entry_ns, address_of(call));
  NameBuffer buffer;
  const std::string_view name = syscall_name(call.abi, call.number, call.subcall, buffer);
  paint(name_color);
  line_ += name;
  paint(plain);
  line_ += '(';
  if (call.has(Trait::resumes_interrupted_call)) {
    line_ += "<... resuming interrupted ";
    line_ += state.interrupted != nullptr ? state.interrupted->name() : "system call";
    line_ += " ...>";
  }
  state.has_exit_arguments = decoder_->arguments(call, part, sink_);
  paint(plain);
}

void TextReport::resume_call(const Thread& thread, ThreadState& state, uint64_t time_ns,
                             std::optional<uint64_t> address) {
  if (state.open_width) {
    open_ = nullptr;
    return select(thread);
  }
  begin_line(thread, time_ns, address);
  NameBuffer buffer;
  line_ += "<... ";
  line_ += syscall_name(state.abi, state.number.value_or(0), state.subcall, buffer);
  line_ += " resumed>";
}

void TextReport::end_arguments(ThreadState& state) {
  paint(plain);
  line_ += ") ";
  const size_t width = state.open_width.value_or(0) + line_width();
  if (width < config_.result_column) line_.append(config_.result_column - width, ' ');
  line_ += "= ";
  state.open_width.reset();
  state.blocked = false;
}

void TextReport::end_without_result(const Thread& thread, std::string_view result) {
  ThreadState& state = threads_[thread];
  if (!state.blocked) return;
  resume_call(thread, state, now_ns_);
  if (state.has_exit_arguments) line_ += unfinished;
  end_arguments(state);
  line_ += result;
  line_ += '\n';
  send();
}

void TextReport::close_line(ThreadState& state, std::string_view ending) {
  if (!std::exchange(state.open_width, std::nullopt)) return;
  open_ = nullptr;
  output_.select_thread(state.tid);
  line_ += ending;
  line_ += '\n';
  send();
}

void TextReport::note_abi(const Call& call, ThreadState& state) {
  state.abi = call.abi;
  if (details_.quiet.personality) return;
  begin_line(*call.thread, call.entry_ns, address_of(call));
  line_ += "[ Process PID=";
  line_.append_number(call.thread->tid);
  line_ += " runs in ";
  line_ += mode_name(call.abi);
  line_ += " mode. ]\n";
  send();
}

std::optional<uint64_t> TextReport::address_of(const Call& call) const {
  if (!details_.instruction_pointer) return std::nullopt;
  const std::optional<CodePosition> position = code_position(call.captured, call.gate);
  return position ? std::optional(position->instruction_pointer) : std::nullopt;
}

size_t TextReport::line_width() const {
  if (!options_.color) return line_.size();
  size_t width = 0;
  bool in_escape = false;
  for (const char c : line_.view()) {
    in_escape |= c == '\033';
    width += in_escape ? 0 : 1;
    in_escape &= c != 'm';
  }
  return width;
}

void TextReport::paint(std::string_view color) {
  if (options_.color) line_ += color;
}

void TextReport::send() {
  output_.write(line_.view());
  line_.clear();
}

}  // namespace pfx
