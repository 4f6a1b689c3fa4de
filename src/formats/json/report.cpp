#include "pfx/formats/json/report.hpp"

#include <elf.h>
#include <sys/wait.h>

#include "pfx/events/process_start.hpp"
#include "pfx/formats/json/process_fields.hpp"
#include "pfx/syscalls/catalog.hpp"

namespace pfx {
namespace {

std::string_view source_name(pfx_identity_source source) {
  if (source == PFX_SOURCE_EXE) return "exe";
  return source == PFX_SOURCE_MAPS ? "maps" : "default";
}

void write_signal(JsonWriter& json, int number) {
  if (const std::string_view name = signal_name(number); !name.empty()) {
    json.key("signal").name(name);
  }
  json.key("signo").signed_number(number);
}

bool looks_alike(const Thread& one, const Thread& other) {
  return one.key == other.key && one.tid == other.tid && one.cgroup_id == other.cgroup_id &&
         one.comm == other.comm;
}

}  // namespace

ReportRecipe json_report(const ReportConfig& config) {
  CaptureNeeds needs = needs_of_shown_calls(config);
  needs.container_names = needs.command_lines = needs.cpu_times = true;
  return {needs, [&config](const ReportTools& tools) {
            return std::make_unique<JsonReport>(tools, config);
          }};
}

JsonReport::JsonReport(const ReportTools& tools, const ReportConfig& config)
    : output_(tools.output),
      config_(config),
      details_(config.details),
      frames_(tools.frames),
      writer_(tools) {}

void JsonReport::on_start(const TraceContext& context) {
  context_ = &context;
  const auto make_line = [this](const TraceContext& tables) {
    return std::make_unique<JsonLine>(config_, frames_, tables);
  };
  line_ = make_line(context);
  if (!config_.code.any()) writer_.allow_workers(context, make_line);
}

JsonWriter& JsonReport::begin_line(std::string_view type, const Thread* thread, uint64_t time_ns) {
  json().begin_line(type);
  json().time_fields(time_ns + context_->clock_at(time_ns).realtime_offset_ns);
  if (thread != nullptr) write_thread(*thread);
  return json();
}

void JsonReport::write_thread(const Thread& thread) {
  if (!description_.empty() && looks_alike(thread, described_))
    return json().raw(description_.view());
  const size_t start = line_->text().size();
  json().key("pid").number(thread.pid);
  json().key("tid").number(thread.tid);
  json().text_field("comm", thread.comm);
  if (details_.pid_translation) {
    json().key("inner_pid").number(thread.inner_pid);
    json().key("inner_tid").number(thread.inner_tid);
  }
  if (const auto found = context_->containers.find(thread.cgroup_id);
      found != context_->containers.end()) {
    json().text_field("container", found->second.name);
    write_pod(json(), found->second.member);
  }
  if (thread.node != nullptr) json().text_field("node", thread.node->name);
  described_ = thread;
  description_.clear();
  description_ += line_->text().view().substr(start);
}

void JsonReport::end_line(uint32_t tid) {
  if (output_.is_per_thread()) output_.select_thread(tid);
  writer_.write(json().end_line());
}

void JsonReport::on_process(const Process& process, uint64_t time_ns) {
  begin_line("process", nullptr, time_ns);
  json().key("pid").number(process.pid);
  if (process.node != nullptr) json().text_field("node", process.node->name);
  json().key("abi").name(abi_name(process.abi));
  json().key("e_machine").number(process.identity.machine);
  json().key("elf_class").number(process.identity.elf_class == ELFCLASS32 ? 32 : 64);
  json().key("e_flags").number(process.identity.flags);
  json().key("source").name(source_name(process.identity.source));
  end_line(process.pid);
}

void JsonReport::on_thread(const Thread& thread, const Thread* parent, uint64_t time_ns) {
  // Once ids have wrapped, the attach can find a thread before its leader.
  if (thread.tid != thread.pid && starts_ns_.find(*thread.process) != nullptr) return;
  starts_ns_[*thread.process] = process_start_ns(thread, parent, time_ns, *context_);
}

void JsonReport::on_thread_end(const ThreadEnd& end) {
  const Process* const ended = end.last_of_process ? end.thread->process : nullptr;
  const uint64_t start_ns = ended ? starts_ns_.take(*ended).value_or(UINT64_MAX) : 0;
  if (end.detached || end.superseded || (details_.quiet.exit && !WIFSIGNALED(end.status))) return;
  begin_line("exit", end.thread, end.time_ns);
  if (WIFSIGNALED(end.status)) {
    write_signal(json(), WTERMSIG(end.status));
    json().key("core_dumped").raw(WCOREDUMP(end.status) ? "true" : "false");
  } else {
    json().key("status").number(WEXITSTATUS(end.status));
  }
  if (ended && ended->cpu_ns) {
    if (!ended->command_line.empty())
      write_argv(json(), ended->command_line, ended->command_is_cut);
    if (start_ns <= end.time_ns) json().key("wall_ns").number(end.time_ns - start_ns);
    json().key("cpu_ns").number(*ended->cpu_ns);
  }
  end_line(end.thread->tid);
}

void JsonReport::on_blocked(const Call& call) {
  begin_line(call.operation != 0 ? "io_uring_pending" : "unfinished", call.thread, call.entry_ns);
  if (call.state == CallState::detached) json().key("detached").raw("true");
  line_->add_blocked_call(call);
  end_line(call.thread->tid);
}

void JsonReport::on_call(const Call& call) {
  if (call.state == CallState::unavailable) return;  // it is among the lost calls
  begin_line(call.kind(), call.thread, call.entry_ns);
  if (writer_.defers()) return writer_.write_call(line_->text().view(), call);
  line_->add_call(call);
  end_line(call.thread->tid);
}

void JsonReport::on_signal(const Signal& signal) {
  begin_line("signal", signal.thread, signal.time_ns);
  write_signal(json(), signal.number);
  if (signal.stops) json().key("stopped").raw("true");
  line_->add_signal_info(signal);
  end_line(signal.thread->tid);
}

void JsonReport::on_stop(const Thread& thread, int signal, uint64_t time_ns) {
  begin_line("stop", &thread, time_ns);
  write_signal(json(), signal);
  end_line(thread.tid);
}

void JsonReport::on_lost(const Thread* thread, uint64_t calls, uint64_t time_ns) {
  begin_line("lost", thread, time_ns);
  json().key("calls").number(calls);
  end_line(thread != nullptr ? thread->tid : 0);
}

void JsonReport::on_tick(uint64_t /*time_ns*/) { writer_.flush(); }

void JsonReport::on_finish(const TraceEnd& /*end*/) {
  writer_.catch_up();
  output_.flush();
}

}  // namespace pfx
