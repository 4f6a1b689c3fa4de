#include "pfx/report/perfetto_report.hpp"

#include <sys/wait.h>

#include <map>

#include "pfx/decode/decoder.hpp"
#include "pfx/report/argument_texts.hpp"
#include "pfx/report/perfetto_proto.hpp"
#include "pfx/report/text_descriptors.hpp"

namespace pfx {
namespace {

using perfetto::Annotation;
using perfetto::Event;
using perfetto::EventType;
using perfetto::Message;
using perfetto::Packet;
using perfetto::Track;

protozero::data_view view_of(std::string_view text) { return {text.data(), text.size()}; }

DecodeOptions without_decoration(DecodeOptions options) {
  options.color = options.argument_names = false;
  return options;
}

// Numbers stay numbers, so that queries can compare and sum them.
void add_annotation(Message<Event>& event, std::string_view name, std::string_view text) {
  Message<Annotation> annotation(event, Event::annotation);
  annotation.add_string(Annotation::name, view_of(name));
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  const bool is_octal = text.size() > 1 && text.front() == '0';
  if (error == std::errc() && end == text.end() && !is_octal) {
    return annotation.add_int64(Annotation::int_value, number);
  }
  if (text.size() > 1 && text.front() == '"' && text.back() == '"') {
    text = text.substr(1, text.size() - 2);
  }
  annotation.add_string(Annotation::string_value, view_of(text));
}

class PerfettoReport final : public EventSink, Annotator {
 public:
  PerfettoReport(Output& output, const DecodeOptions& options, const TextConfig& text,
                 TextExtension* code)
      : output_(output),
        options_(without_decoration(options)),
        labels_(text.descriptors, options.hex_strings),
        code_(code) {}

  void on_start(const TraceContext& context) override {
    context_ = &context;
    decoder_.emplace(options_, context);
  }

  void on_exec(const Thread& thread, uint32_t old_tid, uint64_t time_ns) override {
    if (old_tid == thread.tid) return;
    // The execve belongs on the track where it began; the leader's own call ends here.
    ThreadTrack& leader = track_of(thread);
    end_blocked_call(leader, time_ns);
    if (const auto old = tracks_.extract(old_tid)) leader.next_call_track = old.mapped().uuid;
  }

  void on_thread_end(const ThreadEnd& end) override {
    ThreadTrack& track = track_of(*end.thread);
    end_blocked_call(track, end.time_ns);
    if (!end.detached) {
      write_event(EventType::instant, track.uuid, end.time_ns, [&](Message<Event>& event) {
        name_event(event, "exit", WIFSIGNALED(end.status) ? "killed" : "exited");
        if (WIFSIGNALED(end.status)) {
          add_annotation(event, "signal", signal_name(WTERMSIG(end.status)));
        } else {
          add_number(event, "status", WEXITSTATUS(end.status));
        }
      });
    }
    tracks_.erase(end.thread->tid);
  }

  // The slice is held back, since its result and remaining arguments belong on it too.
  void on_blocked(const Call& call) override {
    ThreadTrack& track = track_of(*call.thread);
    end_blocked_call(track, call.entry_ns);
    encode_call(track.blocked_call, track.uuid, call);
  }

  void on_call(const Call& call) override {
    ThreadTrack& track = track_of(*call.thread);
    const uint64_t uuid = track.next_call_track != 0 ? track.next_call_track : track.uuid;
    track.next_call_track = 0;
    track.blocked_call.clear();
    encode_call(packets_, uuid, call);
    write_event(EventType::slice_end, uuid, call.exit_ns, [](Message<Event>&) {});
  }

  void on_abandoned(const Thread& thread) override { track_of(thread).blocked_call.clear(); }

  void on_signal(const Signal& signal) override {
    const uint64_t uuid = track_of(*signal.thread).uuid;
    write_event(EventType::instant, uuid, signal.time_ns, [&](Message<Event>& event) {
      const std::string_view name = signal_name(signal.number);
      name_event(event, "signal", name.empty() ? "signal" : name);
      arguments_.start("info");
      decoder_->signal_info(signal.info, arguments_);
      arguments_.finish();
      scratch_.clear();
      if (code_ != nullptr) code_->after_signal(signal, scratch_);
      add_stack(event, scratch_.view());
    });
  }

  void on_lost(const Thread* thread, uint64_t calls, uint64_t time_ns) override {
    const uint64_t uuid = thread != nullptr ? track_of(*thread).uuid : loss_track();
    write_event(EventType::instant, uuid, time_ns, [&](Message<Event>& event) {
      name_event(event, "lost", "lost calls");
      add_number(event, "calls", calls);
    });
  }

  void on_tick(uint64_t /*time_ns*/) override { output_.flush(); }

  // A slice without an end is how Perfetto shows a call that never returned.
  void on_finish(const TraceEnd& /*end*/) override {
    for (const auto& [tid, track] : tracks_) output_.write_whole(track.blocked_call);
    output_.flush();
  }

 private:
  struct ThreadTrack {
    uint64_t uuid = 0;
    uint64_t next_call_track = 0;
    std::string comm;
    std::string blocked_call;  // its encoded beginning
  };

  // Threads count up from 1, clear of these.
  static constexpr uint64_t loss_uuid = uint64_t{1} << 62;
  static constexpr uint64_t process_uuid(uint64_t leader) { return loss_uuid + leader; }

  template <typename Fill>
  static void encode_packet(std::string& destination, const Fill& fill) {
    Message<perfetto::Trace> trace(destination);
    Message<Packet> packet(trace, perfetto::Trace::packet);
    packet.add_uint32(Packet::sequence_id, 1);
    fill(packet);
  }

  template <typename Fill>
  void encode_event(std::string& destination, EventType type, uint64_t uuid, uint64_t time_ns,
                    const Fill& fill) {
    encode_packet(destination, [&](Message<Packet>& packet) {
      packet.add_uint64(Packet::timestamp, time_ns + context_->start.realtime_offset_ns);
      Message<Event> event(packet, Packet::track_event);
      event.add_enum(Event::type, static_cast<int>(type));
      event.add_uint64(Event::track, uuid);
      event_ = &event;
      fill(event);
      event_ = nullptr;
    });
  }

  template <typename Fill>
  void write_event(EventType type, uint64_t uuid, uint64_t time_ns, const Fill& fill) {
    encode_event(packets_, type, uuid, time_ns, fill);
    output_.write_whole(packets_);
    packets_.clear();
  }

  template <typename Fill>
  void write_track(uint64_t uuid, const Fill& fill) {
    encode_packet(packets_, [&](Message<Packet>& packet) {
      Message<Track> track(packet, Packet::track_descriptor);
      track.add_uint64(Track::uuid, uuid);
      fill(track);
    });
    output_.write_whole(packets_);
    packets_.clear();
  }

  ThreadTrack& track_of(const Thread& thread) {
    ThreadTrack& track = tracks_[thread.tid];
    if (track.uuid != 0 && track.comm == thread.comm) return track;
    if (track.uuid == 0) track.uuid = ++threads_;
    track.comm = thread.comm;
    scratch_.clear();
    append_escaped(scratch_, std::as_bytes(std::span(thread.comm)));
    if (thread.tid == thread.pid) {
      write_track(process_uuid(track.uuid), [&](Message<Track>& descriptor) {
        Message<perfetto::ProcessTrack> process(descriptor, Track::process);
        process.add_uint32(perfetto::ProcessTrack::pid, thread.pid);
        process.add_string(perfetto::ProcessTrack::name, view_of(scratch_.view()));
      });
    }
    write_track(track.uuid, [&](Message<Track>& descriptor) {
      Message<perfetto::ThreadTrack> identity(descriptor, Track::thread);
      identity.add_uint32(perfetto::ThreadTrack::pid, thread.pid);
      identity.add_uint32(perfetto::ThreadTrack::tid, thread.tid);
      identity.add_string(perfetto::ThreadTrack::name, view_of(scratch_.view()));
    });
    return track;
  }

  uint64_t loss_track() {
    write_track(loss_uuid, [](Message<Track>& track) { track.add_string(Track::name, "lost"); });
    return loss_uuid;
  }

  void end_blocked_call(ThreadTrack& track, uint64_t time_ns) {
    if (track.blocked_call.empty()) return;
    packets_ += track.blocked_call;
    track.blocked_call.clear();
    write_event(EventType::slice_end, track.uuid, time_ns, [](Message<Event>&) {});
  }

  void encode_call(std::string& destination, uint64_t uuid, const Call& call) {
    if (code_ != nullptr) code_->set_call(&call);
    encode_event(
        destination, EventType::slice_begin, uuid, call.entry_ns, [&](Message<Event>& event) {
          NameBuffer made_up;
          name_event(event, "syscall", syscall_name(call.abi, call.number, call.subcall, made_up));
          decoder_->arguments(call, CallPart::whole, arguments_);
          if (call.state != CallState::blocked) {
            arguments_.start("ret");
            decoder_->result(call, arguments_);
          }
          arguments_.finish();
          if (call.error() != 0) add_annotation(event, "error", errno_name(call.error()));
          if (!call.entry_seen) add_number(event, "entry_unseen", 1);
          scratch_.clear();
          if (code_ != nullptr) code_->after_call(call, scratch_);
          add_stack(event, scratch_.view());
        });
    if (code_ != nullptr) code_->set_call(nullptr);
  }

  // `lines` are those of the text report.
  static void add_stack(Message<Event>& event, std::string_view lines) {
    constexpr std::string_view lead = " > ";
    if (lines.empty()) return;
    Message<Annotation> stack(event, Event::annotation);
    stack.add_string(Annotation::name, "stack");
    while (!lines.empty()) {
      const std::string_view line = lines.substr(0, lines.find('\n'));
      Message<Annotation>(stack, Annotation::array_value)
          .add_string(Annotation::string_value, view_of(line.substr(lead.size())));
      lines.remove_prefix(line.size() + 1);
    }
  }

  void after_address(uint64_t address, TextBuffer& out) override {
    if (code_ != nullptr) code_->after_address(address, out);
  }

  void after_descriptor(const Descriptor& descriptor, TextBuffer& out) override {
    labels_.after_descriptor(descriptor, out);
  }

  static void add_number(Message<Event>& event, std::string_view name, uint64_t value) {
    Message<Annotation> annotation(event, Event::annotation);
    annotation.add_string(Annotation::name, view_of(name));
    annotation.add_uint64(Annotation::int_value, value);
  }

  static void name_event(Message<Event>& event, std::string_view category, std::string_view name) {
    event.add_string(Event::category, view_of(category));
    event.add_string(Event::name, view_of(name));
  }

  Output& output_;
  DecodeOptions options_;
  DescriptorLabels labels_;
  TextExtension* code_;
  const TraceContext* context_ = nullptr;
  std::optional<Decoder> decoder_;
  std::map<uint32_t, ThreadTrack> tracks_;  // by tid
  uint64_t threads_ = 0;

  // What is being encoded.
  Message<Event>* event_ = nullptr;
  std::string packets_;
  TextBuffer scratch_;
  ArgumentTexts arguments_{options_, this, [this](std::string_view name, std::string_view text) {
                             add_annotation(*event_, name, text);
                           }};
};

}  // namespace

std::unique_ptr<EventSink> make_perfetto_report(Output& output, const DecodeOptions& options,
                                                const TextConfig& text, TextExtension* code) {
  return std::make_unique<PerfettoReport>(output, options, text, code);
}

}  // namespace pfx
