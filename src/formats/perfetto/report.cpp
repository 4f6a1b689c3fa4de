// A Perfetto trace: a track for each thread, a slice for each call, and marks for signals, exits
// and loss. Under --why, an arrow leads from each waker to the call that it woke. Under
// --report time, samples of each thread's code lie between its calls.
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include "described/trait.hpp"
#include "pfx/decode/decoder.hpp"
#include "pfx/events/per_thread.hpp"
#include "pfx/formats/command_line.hpp"
#include "pfx/formats/perfetto/annotation_sink.hpp"
#include "pfx/formats/perfetto/callstacks.hpp"
#include "pfx/formats/perfetto/operation_tracks.hpp"
#include "pfx/formats/perfetto/proto.hpp"
#include "pfx/formats/report.hpp"
#include "pfx/formats/text/labels.hpp"
#include "pfx/formats/text/time_split.hpp"
#include "pfx/process/span.hpp"

namespace pfx {
namespace {

using perfetto::Annotation;
using perfetto::Event;
using perfetto::EventType;
using perfetto::Message;
using perfetto::Packet;
using perfetto::Track;
using perfetto::view_of;

DecodeOptions without_decoration(DecodeOptions options) {
  options.color = options.argument_names = false;
  return options;
}

// Perfetto takes equal ids for one thread, so each node of a merged replay gets a range of its own.
uint32_t shown_id(const Thread& thread, uint32_t id) {
  return thread.node != nullptr ? thread.node->index << 22 | id : id;
}

std::string shown_name(const Thread& thread, uint32_t id) {
  if (thread.node == nullptr) return thread.comm;
  return thread.comm + " [" + thread.node->name + " " + std::to_string(id) + "]";
}

class PerfettoReport final : public Report {
 public:
  PerfettoReport(const ReportTools& tools, const ReportConfig& config)
      : output_(tools.output),
        frames_(tools.frames),
        splits_time_(config.details.time_split),
        options_(without_decoration(config.decode)),
        labels_(config, tools.frames) {}

  void on_start(const TraceContext& context) override {
    context_ = &context;
    decoder_.emplace(options_, context);
  }

  // An arrow leads from the fork to the first thing that the child does.
  void on_thread(const Thread& thread, const Thread* parent, uint64_t /*time_ns*/) override {
    if (parent == nullptr) return;
    tracks_[*parent].fork_flow = ++last_flow_;
    tracks_[thread].birth_flow = last_flow_;
  }

  // Perfetto has one track for each id, so a thread that takes the leader's id takes its track too.
  // Only the execve itself stays on the track where it began.
  void on_exec(const Exec& exec) override {
    if (!exec.changed_id()) return;
    const uint64_t own = std::exchange(tracks_[*exec.thread], std::exchange(superseded_, {})).uuid;
    track_of(*exec.thread, exec.time_ns).next_call_track = own;
  }

  void on_thread_end(const ThreadEnd& end) override {
    ThreadTrack& track = track_of(*end.thread, end.time_ns);
    end_blocked_call(track, end.time_ns);
    if (end.superseded) {
      superseded_ = track;
    } else if (!end.detached) {
      write_event(EventType::instant, track.uuid, end.time_ns, [&](Message<Event>& event) {
        name_event(event, "exit", WIFSIGNALED(end.status) ? "killed" : "exited");
        if (track.birth_flow != 0) event.add_fixed64(Event::ends_flow, track.birth_flow);
        if (WIFSIGNALED(end.status)) {
          add_annotation(event, "signal", signal_name(WTERMSIG(end.status)));
        } else {
          add_annotation(event, "status", WEXITSTATUS(end.status));
        }
      });
    }
    mark_command(*end.thread, end.time_ns);
    if (end.last_of_process) commands_.erase(*end.thread->process);
    ended_[end.thread->tid % ended_.size()] = {end.thread->pid,
                                               shown_id(*end.thread, end.thread->tid), track.uuid};
    tracks_.erase(*end.thread);
    if (end.last_of_process) process_tracks_.erase(*end.thread->process);
  }

  // The slice is held back, since its result and remaining arguments belong on it too.
  void on_blocked(const Call& call) override {
    if (call.state == CallState::detached) {
      encode_call(packets_, operation_track(call, UINT64_MAX), call, std::nullopt);
      output_.write_whole(std::exchange(packets_, {}));
    }
    if (call.operation != 0) return;
    ThreadTrack& track = track_of(*call.thread, call.entry_ns);
    end_blocked_call(track, call.entry_ns);
    encode_call(track.blocked_call, track.uuid, call, std::nullopt);
  }

  void on_call(const Call& call) override {
    if (!call.is_syscall()) {
      const uint64_t uuid = call.is_fault() ? track_of(*call.thread, call.entry_ns).uuid
                                            : operation_track(call, call.exit_ns);
      encode_call(packets_, uuid, call, std::nullopt);
      return write_event(EventType::slice_end, uuid, call.exit_ns, [](Message<Event>&) {});
    }
    ThreadTrack& track = track_of(*call.thread, call.entry_ns);
    const uint64_t uuid = track.next_call_track != 0 ? track.next_call_track : track.uuid;
    track.next_call_track = 0;
    mark_command(*call.thread, call.exit_ns);
    track.blocked_call.clear();
    const std::optional<TimeSplit> split = splits_time_ ? time_split(call) : std::nullopt;
    encode_call(packets_, uuid, call, split);
    if (split && split->wakeup.kind == PFX_WAKER_THREAD) write_arrow(*split, *call.thread, uuid);
    write_event(EventType::slice_end, uuid, call.exit_ns, [](Message<Event>&) {});
  }

  void on_abandoned(const Thread& thread) override { tracks_[thread].blocked_call.clear(); }

  void on_signal(const Signal& signal) override {
    const uint64_t uuid = track_of(*signal.thread, signal.time_ns).uuid;
    write_event(EventType::instant, uuid, signal.time_ns, [&](Message<Event>& event) {
      const std::string_view name = signal_name(signal.number);
      name_event(event, "signal", name.empty() ? "signal" : name);
      arguments_.start("info");
      decoder_->signal_info(signal.info, arguments_);
      arguments_.finish();
      add_stack(event, {.captured = signal.captured});
    });
  }

  void on_lost(const Thread* thread, uint64_t calls, uint64_t time_ns) override {
    const uint64_t uuid = thread != nullptr ? track_of(*thread, time_ns).uuid : loss_track(time_ns);
    write_event(EventType::instant, uuid, time_ns, [&](Message<Event>& event) {
      name_event(event, "lost", "lost calls");
      add_annotation(event, "calls", static_cast<int64_t>(calls));
    });
  }

  void on_other_record(const pfx_header& header, Bytes record) override {
    const std::optional<Span> span = Span::of(header, record, *context_);
    if (!span || span->time.activity != PFX_IN_CODE || !span->is(PFX_SPAN_SAMPLED)) return;
    const Thread& thread = *span->call.thread;
    track_of(thread, header.time_ns);
    encode_packet(packets_, header.time_ns, sample_sequence, [&](Message<Packet>& packet) {
      const uint64_t stack = callstacks_.intern(packet, FrameTable::stack_of(span->call));
      Message<perfetto::Sample> sample(packet, Packet::perf_sample);
      sample.add_uint32(perfetto::Sample::pid, shown_id(thread, thread.pid));
      sample.add_uint32(perfetto::Sample::tid, shown_id(thread, thread.tid));
      sample.add_uint64(perfetto::Sample::callstack, stack);
    });
    output_.write_whole(packets_);
    packets_.clear();
  }

  void on_tick(uint64_t /*time_ns*/) override { output_.flush(); }

  // A slice without an end is how Perfetto shows a call that never returned.
  void on_finish(const TraceEnd& end) override {
    for (const GapText& gap : gaps_of(end)) {
      if (gap.gap == Gap::lost_calls) continue;  // each of those has its own mark
      write_event(EventType::instant, loss_track(end.time_ns), end.time_ns,
                  [&](Message<Event>& event) {
                    name_event(event, "lost", gap.name);
                    add_annotation(event, "reason", gap.reason);
                  });
    }
    std::vector<const ThreadTrack*> tracks;
    for (const auto& [key, track] : tracks_) tracks.push_back(&track);
    std::ranges::sort(tracks, {}, &ThreadTrack::uuid);
    for (const ThreadTrack* track : tracks) output_.write_whole(track->blocked_call);
    output_.flush();
  }

 private:
  struct ThreadTrack {
    uint64_t uuid = 0;
    uint64_t next_call_track = 0;
    uint64_t fork_flow = 0;   // starts at its fork in progress
    uint64_t birth_flow = 0;  // ends at its next event
    std::string comm;
    std::string blocked_call;  // its encoded beginning
    perfetto::OperationTracks operation_tracks;
  };

  struct EndedThread {
    uint32_t pid = 0;
    uint32_t tid = 0;
    uint64_t uuid = 0;
  };

  // Threads and processes count up from 1, clear of these.
  static constexpr uint64_t loss_uuid = uint64_t{1} << 62;
  static constexpr uint64_t first_stranger_uuid = loss_uuid + 1;  // for wakers that are not traced
  // Clearing what a sequence of packets has interned must not touch the tracks.
  static constexpr uint32_t event_sequence = 1;
  static constexpr uint32_t sample_sequence = 2;

  template <typename Fill>
  void encode_packet(std::string& destination, uint64_t time_ns, uint32_t sequence,
                     const Fill& fill) const {
    Message<perfetto::Trace> trace(destination);
    Message<Packet> packet(trace, perfetto::Trace::packet);
    packet.add_uint32(Packet::sequence_id, sequence);
    packet.add_uint64(Packet::timestamp, time_ns + context_->start.realtime_offset_ns);
    fill(packet);
  }

  template <typename Fill>
  void encode_event(std::string& destination, EventType type, uint64_t uuid, uint64_t time_ns,
                    const Fill& fill) {
    encode_packet(destination, time_ns, event_sequence, [&](Message<Packet>& packet) {
      Message<Event> event(packet, Packet::track_event);
      event.add_enum(Event::type, static_cast<int>(type));
      event.add_uint64(Event::track, uuid);
      arguments_.begin_event(event);
      fill(event);
    });
  }

  template <typename Fill>
  void write_event(EventType type, uint64_t uuid, uint64_t time_ns, const Fill& fill) {
    encode_event(packets_, type, uuid, time_ns, fill);
    output_.write_whole(packets_);
    packets_.clear();
  }

  // Perfetto sorts packets by time, and gives an id to the track that claimed it last. So a track
  // is declared at the time of its first event, when any earlier holder of its id has gone.
  template <typename Fill>
  void write_track(uint64_t uuid, uint64_t time_ns, const Fill& fill) {
    encode_packet(packets_, time_ns, event_sequence, [&](Message<Packet>& packet) {
      Message<Track> track(packet, Packet::track_descriptor);
      track.add_uint64(Track::uuid, uuid);
      fill(track);
    });
    output_.write_whole(packets_);
    packets_.clear();
  }

  // Declares the track, or its new name, if need be.
  ThreadTrack& track_of(const Thread& thread, uint64_t time_ns) {
    ThreadTrack& track = tracks_[thread];
    if (track.uuid != 0 && track.comm == thread.comm) return track;
    if (track.uuid == 0) track.uuid = ++last_uuid_;
    track.comm = thread.comm;
    const uint64_t parent = process_track(thread, time_ns);
    write_track(track.uuid, time_ns, [&](Message<Track>& descriptor) {
      descriptor.add_uint64(Track::parent, parent);
      Message<perfetto::ThreadTrack> identity(descriptor, Track::thread);
      identity.add_uint32(perfetto::ThreadTrack::pid, shown_id(thread, thread.pid));
      identity.add_uint32(perfetto::ThreadTrack::tid, shown_id(thread, thread.tid));
      identity.add_string(perfetto::ThreadTrack::name, escaped(shown_name(thread, thread.tid)));
    });
    return track;
  }

  // A process has its leader's name, or its first thread's if the leader is not traced.
  uint64_t process_track(const Thread& thread, uint64_t time_ns) {
    uint64_t& uuid = process_tracks_[*thread.process];
    const Thread* const leader =
        (thread.node ? thread.node->context : context_)->find_thread(thread.pid);
    const bool has_leader = leader != nullptr && leader->process == thread.process;
    if (uuid != 0 && !has_leader) return uuid;
    if (uuid == 0) uuid = ++last_uuid_;
    write_track(uuid, time_ns, [&](Message<Track>& descriptor) {
      Message<perfetto::ProcessTrack> process(descriptor, Track::process);
      process.add_uint32(perfetto::ProcessTrack::pid, shown_id(thread, thread.pid));
      process.add_string(perfetto::ProcessTrack::name,
                         escaped(shown_name(has_leader ? *leader : thread, thread.pid)));
    });
    return uuid;
  }

  uint64_t operation_track(const Call& operation, uint64_t until_ns) {
    ThreadTrack& thread = track_of(*operation.thread, operation.entry_ns);
    uint64_t& uuid = thread.operation_tracks.take(operation.entry_ns, until_ns).uuid;
    if (uuid != 0) return uuid;
    write_track(uuid = ++last_uuid_, operation.entry_ns, [&](Message<Track>& track) {
      track.add_uint64(Track::parent, thread.uuid);
      track.add_string(Track::name, "io_uring");
    });
    return uuid;
  }

  uint64_t loss_track(uint64_t time_ns) {
    write_track(loss_uuid, time_ns,
                [](Message<Track>& track) { track.add_string(Track::name, "lost"); });
    return loss_uuid;
  }

  // Valid until the next call.
  protozero::data_view escaped(std::string_view name) {
    scratch_.clear();
    append_escaped(scratch_, std::as_bytes(std::span(name)));
    return view_of(scratch_.view());
  }

  void end_blocked_call(ThreadTrack& track, uint64_t time_ns) {
    if (track.blocked_call.empty()) return;
    packets_ += track.blocked_call;
    track.blocked_call.clear();
    write_event(EventType::slice_end, track.uuid, time_ns, [](Message<Event>&) {});
  }

  void encode_call(std::string& destination, uint64_t uuid, const Call& call,
                   const std::optional<TimeSplit>& split) {
    labels_.set_call(&call);
    encode_event(destination, EventType::slice_begin, uuid, call.entry_ns,
                 [&](Message<Event>& event) {
                   NameBuffer made_up;
                   name_event(event, call.kind(),
                              syscall_name(call.abi, call.number, call.subcall, made_up));
                   decoder_->arguments(call, CallPart::whole, arguments_);
                   if (call.state != CallState::blocked && call.state != CallState::detached) {
                     arguments_.start("ret");
                     decoder_->result(call, arguments_);
                   }
                   arguments_.finish();
                   if (call.error() != 0) add_annotation(event, "error", errno_name(call.error()));
                   if (!call.entry_seen) add_annotation(event, "entry_unseen", 1);
                   if (call.cut_short) add_annotation(event, "cut_short", 1);
                   if (split) add_time_split(event, *split);
                   if (call.is_syscall()) add_fork_arrows(event, call);
                   add_stack(event, call);
                 });
    labels_.set_call(nullptr);
  }

  // A blocked call is encoded again when it ends, so its arrows are kept until then.
  void add_fork_arrows(Message<Event>& event, const Call& call) {
    ThreadTrack& track = tracks_[*call.thread];
    if (track.birth_flow != 0) event.add_fixed64(Event::ends_flow, track.birth_flow);
    if (track.fork_flow != 0 && call.has(Trait::forks))
      event.add_fixed64(Event::starts_flow, track.fork_flow);
    if (call.state != CallState::blocked) track.birth_flow = track.fork_flow = 0;
  }

  // Each new command line gets a mark on the process's own track.
  void mark_command(const Thread& thread, uint64_t time_ns) {
    constexpr size_t name_width = 80;
    const std::string& command = thread.process->command_line;
    std::string& marked = commands_[*thread.process];
    if (command.empty() || command == marked) return;
    marked = command;
    write_event(EventType::instant, process_tracks_[*thread.process], time_ns,
                [&](Message<Event>& event) {
                  name_event(event, "command", brief_command(command, name_width));
                  add_annotation(event, "command", brief_command(command, SIZE_MAX));
                });
  }

  void add_time_split(Message<Event>& event, const TimeSplit& split) {
    add_annotation(event, "cpu_ns", static_cast<int64_t>(split.cpu_ns));
    add_annotation(event, "runq_ns", static_cast<int64_t>(split.runq_ns));
    add_annotation(event, "sleep_ns", static_cast<int64_t>(split.sleep_ns));
    add_annotation(event, "io_ns", static_cast<int64_t>(split.io_ns));
    if (!split.wait_in.empty()) add_annotation(event, "wait_in", printable(split.wait_in));
    if (split.wakeup.kind != PFX_WAKER_UNKNOWN) add_annotation(event, "waker", waker_text(split));
  }

  // Valid until the next call.
  std::string_view waker_text(const TimeSplit& split) {
    scratch_.clear();
    append_waker(scratch_, split);
    return scratch_.view();
  }

  // An arrow joins two events, so each of its ends gets a mark.
  void write_arrow(const TimeSplit& split, const Thread& woken, uint64_t woken_track) {
    const uint64_t flow = ++last_flow_;
    write_event(EventType::instant, waker_track(split, woken), split.wakeup.time_ns,
                [flow](Message<Event>& event) {
                  name_event(event, "wakeup", "wakes");
                  event.add_fixed64(Event::starts_flow, flow);
                });
    write_event(EventType::instant, woken_track, split.resumed_ns, [flow](Message<Event>& event) {
      name_event(event, "wakeup", "woken");
      event.add_fixed64(Event::ends_flow, flow);
    });
  }

  uint64_t waker_track(const TimeSplit& split, const Thread& woken) {
    const pfx_wakeup& wakeup = split.wakeup;
    const Thread* const thread = context_->find_thread(wakeup.tid);
    if (thread != nullptr && thread->pid == wakeup.pid)
      return track_of(*thread, wakeup.time_ns).uuid;
    const EndedThread& ended = ended_[wakeup.tid % ended_.size()];
    const uint32_t tid = shown_id(woken, wakeup.tid);
    if (ended.uuid != 0 && ended.tid == tid && ended.pid == wakeup.pid) return ended.uuid;
    const uint64_t uuid = first_stranger_uuid + tid;
    write_track(uuid, wakeup.time_ns, [&](Message<Track>& track) {
      track.add_string(Track::name, view_of(waker_text(split)));
    });
    return uuid;
  }

  void add_stack(Message<Event>& event, const Call& call) const {
    const std::string_view frame_ids = frames_.shown_stack(call);
    if (frame_ids.empty()) return;
    Message<Annotation> stack(event, Event::annotation);
    stack.add_string(Annotation::name, "stack");
    frames_.for_each_frame(frame_ids, [&stack](uint32_t, const Frame& frame) {
      for (const std::string& line : frame.shown_lines) {
        Message<Annotation>(stack, Annotation::array_value)
            .add_string(Annotation::string_value, view_of(line));
      }
    });
  }

  static void name_event(Message<Event>& event, std::string_view category, std::string_view name) {
    event.add_string(Event::category, view_of(category));
    event.add_string(Event::name, view_of(name));
  }

  Output& output_;
  const FrameTable& frames_;
  bool splits_time_;
  DecodeOptions options_;
  Labels labels_;
  const TraceContext* context_ = nullptr;
  std::optional<Decoder> decoder_;
  PerThread<ThreadTrack> tracks_;
  ThreadTrack superseded_;  // from a leader's end until the exec that replaced it
  PerProcess<uint64_t> process_tracks_;
  // A thread wakes its parent, or one that joins it, only after its end has been reported.
  std::array<EndedThread, 1024> ended_{};
  uint64_t last_uuid_ = 0;
  PerProcess<std::string> commands_;  // as last marked
  uint64_t last_flow_ = 0;
  perfetto::Callstacks callstacks_{frames_};

  // What is being encoded.
  std::string packets_;
  TextBuffer scratch_;
  AnnotationSink arguments_{options_, labels_};
};

}  // namespace

ReportRecipe perfetto_report(const ReportConfig& config) {
  CaptureNeeds needs = needs_of_shown_calls(config);
  needs.command_lines = true;
  return {needs, [&config](const ReportTools& tools) {
            return std::make_unique<PerfettoReport>(tools, config);
          }};
}

}  // namespace pfx
