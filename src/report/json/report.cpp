#include "pfx/report/json/report.hpp"

#include <elf.h>
#include <sys/wait.h>

#include <utility>

#include "pfx/events/time_split.hpp"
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

void write_frame(JsonWriter& json, const CodeFrame& frame) {
  json.element().raw("{");
  if (!frame.module.empty()) json.text_field("module", frame.module);
  json.key("address").address(frame.address);
  if (!frame.function.empty()) {
    json.text_field("function", frame.function);
    json.key("offset").number(frame.offset);
  }
  if (!frame.file.empty()) {
    json.text_field("file", frame.file);
    json.key("line").number(frame.line);
  }
  if (!frame.build_id.empty()) json.text_field("build_id", frame.build_id);
  if (frame.inlined) json.key("inlined").raw("true");
  json.raw("}");
}

void write_time_split(JsonWriter& json, const TimeSplit& split) {
  json.key("cpu_ns").number(split.cpu_ns);
  json.key("runq_ns").number(split.runq_ns);
  json.key("sleep_ns").number(split.sleep_ns);
  json.key("io_ns").number(split.io_ns);
  if (!split.wait_in.empty()) json.text_field("wait_in", split.wait_in);
  const pfx_wakeup& wakeup = split.wakeup;
  if (wakeup.kind == PFX_WAKER_INTERRUPT) json.key("waker").name("interrupt");
  if (wakeup.kind != PFX_WAKER_THREAD) return;
  json.key("waker").raw("{");
  wakeup.tid != 0 ? json.key("pid").number(wakeup.pid) : json.key("pid").raw("null");
  wakeup.tid != 0 ? json.key("tid").number(wakeup.tid) : json.key("tid").raw("null");
  json.text_field("comm", split.waker_name());
  json.raw("}");
}

}  // namespace

ReportRecipe json_report(const ReportConfig& config) {
  CaptureNeeds needs = needs_of_shown_calls(config);
  needs.container_names = true;
  return {needs, [&config](const ReportTools& tools) {
            return std::make_unique<JsonReport>(tools, config);
          }};
}

JsonReport::JsonReport(const ReportTools& tools, const ReportConfig& config)
    : output_(tools.output),
      options_(config.decode),
      details_(config.details),
      frames_(tools.frames) {}

JsonValues::AddressNamer JsonReport::address_namer() {
  if (!frames_.shows_names()) return {};
  return [this](uint64_t address) {
    return call_ != nullptr ? frames_.address_name(*call_, address) : std::string_view();
  };
}

void JsonReport::on_start(const TraceContext& context) {
  context_ = &context;
  decoder_.emplace(options_, context);
}

void JsonReport::begin_line(std::string_view type, const Thread* thread, uint64_t time_ns) {
  json_.begin_line(type);
  json_.time_fields(time_ns + context_->start.realtime_offset_ns);
  if (thread != nullptr) write_thread(*thread);
}

void JsonReport::write_thread(const Thread& thread) {
  if (!description_.empty() && looks_alike(thread, described_))
    return json_.raw(description_.view());
  const size_t start = line_.size();
  json_.key("pid").number(thread.pid);
  json_.key("tid").number(thread.tid);
  json_.text_field("comm", thread.comm);
  if (details_.pid_translation) {
    json_.key("inner_pid").number(thread.inner_pid);
    json_.key("inner_tid").number(thread.inner_tid);
  }
  const auto container = context_->containers.find(thread.cgroup_id);
  if (container != context_->containers.end()) json_.text_field("container", container->second);
  described_ = thread;
  description_.clear();
  description_ += line_.view().substr(start);
}

void JsonReport::end_line(uint32_t tid) {
  if (output_.is_per_thread()) output_.select_thread(tid);
  output_.write(json_.end_line());
}

void JsonReport::on_process(const Process& process, uint64_t time_ns) {
  begin_line("process", nullptr, time_ns);
  json_.key("pid").number(process.pid);
  json_.key("abi").name(abi_name(process.abi));
  json_.key("e_machine").number(process.identity.machine);
  json_.key("elf_class").number(process.identity.elf_class == ELFCLASS32 ? 32 : 64);
  json_.key("e_flags").number(process.identity.flags);
  json_.key("source").name(source_name(process.identity.source));
  end_line(process.pid);
}

void JsonReport::on_thread_end(const ThreadEnd& end) {
  if (end.detached || end.superseded || (details_.quiet.exit && !WIFSIGNALED(end.status))) return;
  begin_line("exit", end.thread, end.time_ns);
  if (WIFSIGNALED(end.status)) {
    write_signal(json_, WTERMSIG(end.status));
    json_.key("core_dumped").raw(WCOREDUMP(end.status) ? "true" : "false");
  } else {
    json_.key("status").number(WEXITSTATUS(end.status));
  }
  end_line(end.thread->tid);
}

void JsonReport::on_blocked(const Call& call) {
  begin_line("unfinished", call.thread, call.entry_ns);
  write_call(call, CallPart::entry);
  write_code(call);
  end_line(call.thread->tid);
}

void JsonReport::on_call(const Call& call) {
  begin_line("syscall", call.thread, call.entry_ns);
  write_call(call, CallPart::whole);
  result_.member("ret");
  decoder_->result(call, result_);
  result_.finish();
  if (const auto duration_ns = call.duration_ns()) {
    json_.key("duration_ns").number(*duration_ns);
  } else {
    json_.key("duration_ns").raw("null");
  }
  if (const auto split = details_.time_split ? time_split(call) : std::nullopt) {
    write_time_split(json_, *split);
  }
  if (details_.dumps()) write_data(call);
  write_code(call);
  end_line(call.thread->tid);
}

void JsonReport::write_call(const Call& call, CallPart part) {
  NameBuffer made_up;
  json_.key("abi").name(abi_name(call.abi));
  json_.key("name").name(syscall_name(call.abi, call.number, call.subcall, made_up));
  if (details_.syscall_number) json_.key("number").number(call.number);
  if (call.resumed) json_.key("resumed").raw("true");
  if (!call.entry_seen) json_.key("entry_unseen").raw("true");
  json_.key("args").raw("{");
  call_ = &call;
  decoder_->arguments(call, part, values_);
  values_.finish();
  json_.raw("}");
}

void JsonReport::write_data(const Call& call) {
  bool any = false;
  decoder_->data_buffers(call, [this, &any](const DataBuffer& buffer) {
    const bool is_read = buffer.direction == DataDirection::read;
    if (!(is_read ? details_.dump_reads : details_.dump_writes).contains(buffer.descriptor)) return;
    if (!std::exchange(any, true)) json_.key("data").raw("[");
    json_.element().raw("{");
    json_.key("length").number(buffer.length);
    json_.key("hex").hex(as_text(buffer.bytes));
    json_.raw("}");
  });
  if (any) json_.raw("]");
}

void JsonReport::write_code(const Call& call) {
  if (details_.instruction_pointer) {
    if (const auto position = code_position(call.captured, call.gate)) {
      values_.member("ip");
      values_.address(position->instruction_pointer);
    }
  }
  call_ = nullptr;
  if (!frames_.shows_stacks()) return;
  if (const auto frames = frames_.frames(call); !frames.empty()) {
    json_.key("stack").raw("[");
    for (const CodeFrame& frame : frames) write_frame(json_, frame);
    json_.raw("]");
  }
  if (frames_.stack_was_cut(call)) json_.key("stack_truncated").raw("true");
}

void JsonReport::on_signal(const Signal& signal) {
  begin_line("signal", signal.thread, signal.time_ns);
  write_signal(json_, signal.number);
  if (signal.stops) json_.key("stopped").raw("true");
  values_.member("info");
  decoder_->signal_info(signal.info, values_);
  values_.finish();
  write_code({.captured = signal.captured});
  end_line(signal.thread->tid);
}

void JsonReport::on_lost(const Thread* thread, uint64_t calls, uint64_t time_ns) {
  begin_line("lost", thread, time_ns);
  json_.key("calls").number(calls);
  end_line(thread != nullptr ? thread->tid : 0);
}

void JsonReport::on_tick(uint64_t /*time_ns*/) { output_.flush(); }

void JsonReport::on_finish(const TraceEnd& /*end*/) { output_.flush(); }

}  // namespace pfx
