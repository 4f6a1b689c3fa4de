#include <algorithm>
#include <array>

#include "pfx/blocked/report.hpp"
#include "pfx/blocked/verdict.hpp"
#include "pfx/blocked/wording.hpp"
#include "pfx/formats/json/process_fields.hpp"
#include "pfx/formats/json/report.hpp"
#include "pfx/formats/json/stack.hpp"

namespace pfx {
namespace {

// By pfx_relation.
constexpr std::array<std::string_view, PFX_RELATIONS> relation_names{
    "", "mutex", "mutex", "join", "file_lock", "other_end", "child"};

void write_party(JsonWriter& json, const Party& party) {
  json.key("pid").number(party.pid);
  json.key("tid").number(party.tid);
  json.text_field("comm", party.comm);
}

void write_parties(JsonWriter& json, std::string_view key, std::span<const Party> parties) {
  json.key(key).raw("[");
  for (const Party& party : parties) {
    json.element().raw("{");
    write_party(json, party);
    json.raw("}");
  }
  json.raw("]");
}

void write_descriptors(JsonWriter& json, const Waiter& facts) {
  if (facts.unlisted_descriptors != 0) {
    json.key("descriptors_unlisted").number(facts.unlisted_descriptors);
  }
  if (facts.watched.empty()) return;
  json.key("descriptors").raw("[");
  for (const Watched& watched : facts.watched) {
    json.element().raw("{");
    json.key("fd").signed_number(watched.fd);
    json.text_field("path", watched.label);
    write_parties(json, "peers", watched.peers);
    json.raw("}");
  }
  json.raw("]");
}

void write_reading(JsonWriter& json, const WaitReading& reading) {
  if (reading.idleness != Idleness::none) json.key("idle").name(name_of(reading.idleness));
  if (!reading.interpreter_lock.empty()) json.key("interpreter_lock").raw("true");
}

void write_children(JsonWriter& json, const UntracedChildren& children) {
  json.key("pid").number(children.parent_pid);
  json.key("count").number(children.count);
  json.key("workers").number(children.workers);
  write_parties(json, "children", children.listed);
}

void write_facts(JsonWriter& json, const Waiter& facts) {
  if (!facts.wait_in.empty()) json.text_field("wait_in", facts.wait_in);
  const bool holder_is_gone =
      facts.relation == PFX_RELATION_EXITED_HOLDER && !facts.parties.empty();
  write_parties(json, "waits_for", holder_is_gone ? std::span<const Party>() : facts.parties);
  if (holder_is_gone) json.key("lost_holder").number(facts.parties.front().tid);
  if (facts.unlisted_parties != 0) json.key("waits_for_unlisted").number(facts.unlisted_parties);
  if (facts.relation != PFX_RELATION_NONE)
    json.key("relation").name(relation_names.at(facts.relation));
  if (!facts.lock.empty()) json.text_field("lock", facts.lock);
  if (facts.is_unaccepted) json.key("unaccepted").raw("true");
  write_descriptors(json, facts);
  json.key("deadlock").raw(facts.deadlocked ? "true" : "false");
}

void write_running(JsonWriter& json, const ThreadWait& wait, const FrameTable& frames) {
  if (const std::string reason = missing_stack_text(wait); !reason.empty())
    json.text_field("no_stack", reason);
  if (wait.sample == nullptr) return;
  if (!wait.sample->call_name.empty()) json.text_field("name", wait.sample->call_name);
  write_stack(json, frames, wait.sample->stack);
  write_reading(json, wait.reading);
}

// The process's own fields, since a fiber is on no particular thread.
void write_fibers_process(JsonWriter& json, const Thread& thread, const TraceContext& context) {
  json.key("pid").number(thread.pid);
  json.text_field("comm", thread.comm);
  if (const auto found = context.containers.find(thread.cgroup_id);
      found != context.containers.end()) {
    json.text_field("container", found->second.name);
    write_pod(json, found->second.member);
  }
  if (thread.node != nullptr) json.text_field("node", thread.node->name);
}

void write_fibers_traits(JsonWriter& json, const FiberGroup& group, const FrameTable& frames) {
  json.text_field("wait_reason", group.wait_reason);
  if (group.is_runtimes_own) json.key("runtime").raw("true");
  write_reading(json, group.reading);
  write_stack(json, frames, group.stack);
  frames.for_each_frame(group.created_by, [&](uint32_t, const Frame& frame) {
    const CodeFrame& creator = frame.functions.back();
    json.key("created_by").raw("{");
    json.text_field("function", creator.function);
    json.text_field("file", creator.file);
    json.key("line").number(creator.line);
    json.raw("}");
  });
}

void write_fibers(JsonReport& lines, const BlockedThreads& threads, const FrameTable& frames) {
  for (const FiberGroup& group : threads.fibers) {
    // A group can have a million members, so what they share is written out once.
    TextBuffer shared;
    JsonWriter fields(shared);
    fields.raw(" ");  // so that the first key gets its comma
    write_fibers_traits(fields, group, frames);
    for (const FiberGroup::Member& member : group.members) {
      JsonWriter& json = lines.begin_line(group.kind, nullptr, threads.time_ns);
      write_fibers_process(json, *group.thread, *threads.context);
      json.key("id").number(member.id);
      if (member.waited_ns != 0) json.key("waited_ns").number(member.waited_ns);
      json.raw(shared.view().substr(1));
      lines.end_line(0);
    }
  }
  if (threads.unlisted_fibers == 0) return;
  lines.begin_line("unlisted_fibers", nullptr, threads.time_ns)
      .key("count")
      .number(threads.unlisted_fibers);
  lines.end_line(0);
}

}  // namespace

void write_blocked_json(const BlockedThreads& threads, const ReportTools& tools,
                        const ReportConfig& config) {
  JsonReport lines(tools, config);
  lines.on_start(*threads.context);
  const uint64_t start_ns = threads.context->start.header.time_ns;
  const auto begin = [&](std::string_view type, const ThreadWait& wait) -> JsonWriter& {
    JsonWriter& json = lines.begin_line(type, wait.traced, threads.time_ns);
    if (wait.traced == nullptr) write_party(json, wait.facts.thread);
    return json;
  };
  for (const ThreadWait& wait : threads.waiting) {
    JsonWriter& json = begin("blocked", wait);
    if (wait.call != nullptr) {
      lines.write_unfinished(*wait.call);
      json.key("waited_ns").number(wait.waited_ns);
    } else if (wait.facts.in_call) {
      json.text_field("name", wait.facts.call_name);
    }
    if (wait.traced == nullptr) {
      json.key("untraced").raw("true");
    } else if (const Process& process = *wait.traced->process; !process.command_line.empty()) {
      write_argv(json, process.command_line, process.command_is_cut);
    }
    json.key("elapsed_ns").number(threads.time_ns - std::min(threads.time_ns, start_ns));
    json.key("final").raw("true");
    write_facts(json, wait.facts);
    write_reading(json, wait.reading);
    lines.end_line(0);
  }
  for (const UntracedChildren& children : threads.untraced_children) {
    write_children(lines.begin_line("untraced_children", nullptr, threads.time_ns), children);
    lines.end_line(0);
  }
  const auto write_states = [&](const std::vector<ThreadWait>& waits, std::string_view state) {
    for (const ThreadWait& wait : waits) {
      JsonWriter& json = begin("thread", wait);
      json.key("state").name(state);
      if (wait.facts.state == 'R') write_running(json, wait, tools.frames);
      lines.end_line(0);
    }
  };
  write_states(threads.running, "running");
  write_states(threads.stopped, "stopped");
  write_states(threads.others, "other");
  for (const auto* waits :
       {&threads.waiting, &threads.running, &threads.stopped, &threads.others}) {
    for (const ThreadWait& wait : *waits) {
      for (const Call* operation : wait.operations) lines.on_blocked(*operation);
    }
  }
  write_fibers(lines, threads, tools.frames);
  for (const std::vector<Party>& cycle : threads.cycles) {
    write_parties(lines.begin_line("deadlock", nullptr, threads.time_ns), "cycle", cycle);
    lines.end_line(0);
  }
}

}  // namespace pfx
