#include "pfx/failures/wording.hpp"
#include "pfx/formats/json/process_fields.hpp"
#include "pfx/formats/json/stack.hpp"

namespace pfx {
namespace {

void write_call_fields(JsonWriter& json, const Failure& failure) {
  json.key("name").name(failure.name);
  json.key("error").name(name_of_error(failure.error));
  json.key("errno").number(failure.error);
  json.text_field("subject", failure.subject);
  if (!failure.destination.empty()) json.text_field("destination", failure.destination);
  if (!failure.cause.empty()) json.text_field("cause", failure.cause);
}

void write_process_fields(JsonWriter& json, const NamedProcess& process) {
  json.key("pid").number(process.pid);
  json.text_field("comm", process.comm);
  write_argv(json, process.command_line, process.command_is_cut);
}

void write_sender(JsonWriter& json, const SignalOrigin& origin) {
  json.key("sender");
  if (origin.kind == SignalOrigin::Kind::oom_killer) return json.name("oom");
  if (origin.sender.pid == 0) return json.raw("null");
  json.raw("{");
  write_process_fields(json, origin.sender);
  json.key("uid").number(origin.sender.uid);
  if (origin.sender.parent) {
    json.key("parent").raw("{");
    write_process_fields(json, *origin.sender.parent);
    json.raw("}");
  }
  json.raw("}");
}

}  // namespace

void write_fields(JsonWriter& json, const Failure& failure) {
  json.key("pid").number(failure.pid);
  json.text_field("comm", failure.comm);
  write_call_fields(json, failure);
  json.key("count").number(failure.count);
  if (!failure.folders.empty()) {
    json.key("folders").raw("[");
    for (const std::string& folder : failure.folders) json.element().text(folder);
    json.raw("]");
  }
  if (failure.is_shared) json.key("other_processes").raw("true");
  if (failure.is_optional()) json.key("optional").raw("true");
}

void write_fields(JsonWriter& json, const Death& death, const FrameTable& frames) {
  const SignalOrigin& origin = death.origin;
  write_process_fields(json, death);
  if (death.signal() != 0) {
    json.key("signal").name(signal_name(death.signal()));
    json.key("core_dumped").raw(WCOREDUMP(death.status) ? "true" : "false");
  } else {
    json.key("signal").raw("null");
    json.key("status").number(WEXITSTATUS(death.status));
  }
  write_sender(json, origin);
  if (origin.was_raised_again) json.key("raised_again").raw("true");
  if (origin.address) json.key("address").address(*origin.address);
  if (!origin.refused_call.empty()) json.key("refused_call").name(origin.refused_call);
  if (origin.stack.empty()) json.key("stack").raw("[]");
  write_stack(json, frames, origin.stack);
  if (death.last_failure) {
    json.key("last_failure").raw("{");
    write_call_fields(json, *death.last_failure);
    json.raw("}");
  }
  if (!death.last_line.empty()) json.text_field("stderr", death.last_line);
  json.key("count").number(death.count);
}

}  // namespace pfx
