#include "pfx/formats/json/line.hpp"

#include <utility>

#include "pfx/decode/fault.hpp"
#include "pfx/events/operation.hpp"
#include "pfx/events/time_split.hpp"
#include "pfx/syscalls/catalog.hpp"

namespace pfx {
namespace {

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

void write_fault(JsonWriter& json, const Call& fault) {
  json.key("address").address(fault.args[0]);
  PathBuffer buffer;
  const std::string_view file = faulted_file(fault, buffer);
  if (!file.empty()) json.text_field("file", file);
  if (fault.args[1] == PFX_MEMORY_FILE) json.key("offset").number(fault.args[2]);
}

}  // namespace

JsonValues::AddressNamer JsonLine::address_namer() {
  if (!frames_.shows_names()) return {};
  return [this](uint64_t address) {
    return call_ != nullptr ? frames_.address_name(*call_, address) : std::string_view();
  };
}

void JsonLine::add_blocked_call(const Call& call) {
  write_call(call, CallPart::entry);
  write_code(call);
}

void JsonLine::add_call(const Call& call) {
  write_call(call, CallPart::whole);
  result_.member("ret");
  decoder_.result(call, result_);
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
}

void JsonLine::add_signal_info(const Signal& signal) {
  values_.member("info");
  decoder_.signal_info(signal.info, values_);
  values_.finish();
  write_code({.captured = signal.captured});
}

std::string_view JsonLine::finish_line(std::string_view start, const Call& call) {
  text_.clear();
  text_ += start;
  add_call(call);
  return json_.end_line();
}

void JsonLine::write_call(const Call& call, CallPart part) {
  NameBuffer made_up;
  json_.key("abi").name(abi_name(call.abi));
  json_.key("name").name(syscall_name(call.abi, call.number, call.subcall, made_up));
  if (call.is_fault()) write_fault(json_, call);
  if (details_.syscall_number && !call.is_fault()) json_.key("number").number(call.number);
  if (call.resumed) json_.key("resumed").raw("true");
  if (!call.entry_seen) json_.key("entry_unseen").raw("true");
  if (call.cut_short) json_.key("cut_short").raw("true");
  if (call.operation != 0) {
    const OperationTag tag = operation_tag(call.captured);
    json_.key("id").number(call.operation);
    json_.key("ring").number(tag.ring);
    json_.key("user_data").number(tag.user_data);
    if (call.has_more) json_.key("more").raw("true");
  }
  json_.key("args").raw("{");
  call_ = &call;
  decoder_.arguments(call, part, values_);
  values_.finish();
  json_.raw("}");
}

void JsonLine::write_data(const Call& call) {
  bool any = false;
  for_each_data_buffer(call, [this, &any](const DataBuffer& buffer) {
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

void JsonLine::write_code(const Call& call) {
  if (details_.instruction_pointer) {
    if (const auto position = code_position(call.captured, call.gate)) {
      values_.member("ip");
      values_.address(position->instruction_pointer);
    }
  }
  call_ = nullptr;
  stacks_.write(json_, frames_.shown_stack(call));
}

}  // namespace pfx
