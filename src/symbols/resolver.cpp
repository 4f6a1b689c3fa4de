#include "pfx/symbols/resolver.hpp"
#include "pfx/records/layout.hpp"
#include "pfx/records/uring.h"

#include <utility>

namespace pfx {
namespace {

// Structs that hold pointers are small. Anything larger is data, and not worth searching.
constexpr size_t max_searched_item_bytes = 256;
constexpr size_t max_searched_words = 1024;
constexpr uint64_t lowest_address = 0x1000;
constexpr size_t max_stack_bytes = 64 << 20;
constexpr size_t max_runtime_bytes = 1 << 20;
constexpr size_t max_span_bytes = 256 << 10;
constexpr size_t batch_bytes = 256 << 10;

}  // namespace

// The sweep may capture a call from before the attach while the thread captures the same call.
Resolver::Gathered& Resolver::gathered_for(const pfx_header& call, ThreadState& thread) {
  constexpr uint16_t by_sweep = PFX_CALL_SWEPT | PFX_CALL_ENTRY_UNSEEN;
  if (call.flags & PFX_CALL_OF_SIGNAL) return thread.signal;
  if (call.flags & PFX_CALL_URING) return thread.operation;
  if (is_of_fault(call)) return thread.fault;
  return (call.flags & by_sweep) == by_sweep ? thread.swept_call : thread.call;
}

Resolver::Resolver(const CodeConfig& config, Languages languages, FileAccess& access,
                   Tracker& tracker, RecordSink& next)
    : config_(config),
      table_(tracker.threads()),
      next_(next),
      writer_(stream_, config.source, config.annotate),
      languages_(std::move(languages)),
      maps_({languages_, access, writer_}, tracker) {
  tracker.add(maps_);
  tracker.add(*this);
}

void Resolver::on_records(Bytes records) {
  const auto flush = [&] {
    if (!stream_.empty()) next_.on_records(stream_);
    stream_.clear();
  };
  for_each_record(records, [&](const pfx_header& header, Bytes record) {
    const RecordScope scope = scope_of(header);
    const bool may_have_stack = scope == RecordScope::call && record.size() >= sizeof(pfx_call) &&
                                header.type != PFX_RECORD_REJECTED &&
                                !(header.flags & PFX_CALL_URING_COMPLETE);
    if (header.type == PFX_RECORD_SPAN || (may_have_stack && header.flags & PFX_CALL_OF_SPAN)) {
      on_span_record(header, record);
    } else if (may_have_stack) {
      on_call_record(header, record);
    } else if (header.type == PFX_RECORD_SIGNAL && header.flags & PFX_SIGNAL_HAS_STACK) {
      on_signal_record(header, record);
    } else if (header.type == PFX_RECORD_MAPPING || header.type == PFX_RECORD_FILE_START) {
      maps_.on_record(header, record);
    } else if (header.type == PFX_RECORD_RUNTIME_DATA) {
      for (const auto& language : languages_) language->on_record(header, record);
    } else {
      stream_.insert(stream_.end(), record.begin(), record.end());
    }
    // The next record may be from a thread that the table learns of through this one.
    if (scope == RecordScope::life || stream_.size() > batch_bytes) flush();
  });
  flush();
  maps_.end_batch();
}

void Resolver::on_call_record(const pfx_header& header, Bytes record) {
  const auto call = load<pfx_call>(record);
  // The sweep may have looked at a thread just before it ended. Such a call gets no stack.
  const Thread* const thread = table_.find(header.tid);
  std::optional<ThreadState> unkept;
  ThreadState& state = thread ? threads_[*thread] : unkept.emplace();
  Gathered& gathered = gathered_for(header, state);
  items_.clear();
  gather(header, Captured(record.subspan(sizeof call)), gathered, state.blocks);
  if (header.type == PFX_RECORD_PART) {
    if (items_.empty() || header.flags & PFX_CALL_OF_SIGNAL) return;
  } else if (thread) {
    if (config_.unwinds() && gathered.sequence == header.sequence)
      add_frames(header, *thread->process, gathered, call);
    if (config_.symbols)
      add_names(call, maps_.program_of(*thread->process, header).space, gathered);
  }
  // The next operation may well have the same sequence number.
  if (header.type == PFX_RECORD_URING_SUBMIT) gathered.sequence++;
  append_record(stream_, static_cast<pfx_record_type>(header.type), call, items_);
}

// The sweep may have looked at a thread just before it ended, and its last span has told all.
void Resolver::on_span_record(const pfx_header& header, Bytes record) {
  const Thread* const thread = table_.find(header.tid);
  if (!thread) return;
  const auto call = load<pfx_call>(record);
  ThreadState& state = threads_[*thread];
  GatheredSpan& span = header.flags & PFX_CALL_SWEPT ? state.swept_span : state.span;
  if (std::exchange(span.time_ns, header.time_ns) != header.time_ns) {
    span.clear();
    span.items.clear();
  }
  span.sequence = header.sequence;
  std::swap(items_, span.items);
  if (items_.size() > max_span_bytes) items_.clear();
  gather(header, Captured(bytes_after(record, sizeof call)), span, state.blocks);
  if (header.type == PFX_RECORD_SPAN) {
    add_frames(header, *thread->process, span, call);
    append_record(stream_, PFX_RECORD_SPAN, call, items_);
    span.time_ns = 0;
  }
  std::swap(items_, span.items);
}

void Resolver::on_signal_record(const pfx_header& header, Bytes record) {
  items_.clear();
  if (const Thread* const thread = table_.find(header.tid)) {
    add_frames(header, *thread->process, std::exchange(threads_[*thread].signal, {}));
  }
  append_record(stream_, PFX_RECORD_SIGNAL, load<pfx_signal>(record), items_);
}

std::optional<uint64_t> Resolver::last_stack_pointer(const Thread& thread) const {
  const ThreadState* const state = threads_.find(thread);
  if (state == nullptr) return std::nullopt;
  const auto& registers = (state->call.registers ? state->call : state->swept_call).registers;
  return registers ? std::optional(registers->sp()) : std::nullopt;
}

void Resolver::Gathered::clear() {
  registers.reset();
  stack.clear();
  first_hole = UINT64_MAX;
  lacks_block = false;
  words.clear();
  for_runtimes.clear();
}

// Chunks are placed by address, since a call's last record may come twice.
void Resolver::Gathered::add_stack(uint64_t address, std::optional<Bytes> bytes) {
  lacks_block |= !bytes;
  if (!bytes || lacks_block) return;
  if (!registers || address < registers->sp()) return;
  if (stack.empty() || address < stack_start) stack_start = address;
  const uint64_t offset = address - stack_start;
  if (offset > max_stack_bytes) return;
  if (offset > stack.size()) first_hole = std::min(first_hole, stack_start + stack.size());
  stack.resize(offset);
  stack.insert(stack.end(), bytes->begin(), bytes->end());
}

void Resolver::gather(const pfx_header& header, Captured items, Gathered& gathered,
                      KeptBlocks& blocks) {
  const bool is_stale = header.flags & PFX_CALL_SWEPT &&
                        static_cast<int32_t>(header.sequence - gathered.sequence) < 0;
  if (header.sequence != gathered.sequence && !is_stale) {
    gathered.sequence = header.sequence;
    gathered.clear();
  }
  items.for_each([&](const pfx_item& item, Bytes bytes) {
    if (!is_stack_item(item) && !is_runtime_item(item)) add_item(item, bytes);
    if (is_stale) return true;
    if (item.kind == PFX_ITEM_REGISTERS) {
      gathered.registers = registers_from(bytes);
    } else if (is_runtime_item(item)) {
      if (gathered.for_runtimes.size() < max_runtime_bytes)
        gathered.for_runtimes.append(item, bytes);
    } else if (is_stack_item(item)) {
      gathered.add_stack(item.address, blocks.expand(item, bytes));
    } else if (item.kind == PFX_ITEM_MEMORY && config_.symbols &&
               bytes.size() <= max_searched_item_bytes) {
      const size_t size = header.gate == PFX_GATE_NATIVE ? 8 : 4;
      for (; bytes.size() >= size && gathered.words.size() < max_searched_words;
           bytes = bytes.subspan(size)) {
        gathered.words.push_back(load<uint64_t>(bytes.first(size)));
      }
    }
    return true;
  });
}

void Resolver::add_frames(const pfx_header& header, const Process& process,
                          const Gathered& gathered, const pfx_call& call) {
  const ProcessMaps::Program& program = maps_.program_of(process, header);
  const AddressSpace& space = program.space;
  const bool comes_at_exit = header.type == PFX_RECORD_ENTRY && gathered.stack.empty();
  if (!gathered.registers || comes_at_exit || (space.empty() && maps_.is_launched(process))) return;
  const StackCopy stack{gathered.stack_start, gathered.stack, gathered.first_hole};
  writer_.set_time(header.time_ns);
  Step end = unwind({header, *gathered.registers, stack, space, gathered.for_runtimes.view(), call},
                    program.runtimes.all(), frames_);
  if (config_.frame_limit != 0 && frames_.size() > config_.frame_limit) {
    frames_.resize(config_.frame_limit);
    end = Step::caller;
  }
  ids_.clear();
  for (const RawFrame& frame : frames_) {
    const std::optional<uint32_t> id =
        frame.id ? frame.id
        : frame.site
            ? writer_.in_file(frame)
            : writer_.outside_files(frame, maps_.generated_function(process, frame.pc - 1));
    if (!id) break;
    ids_.push_back(*id);
  }
  if (ids_.size() < frames_.size()) {
    ids_.push_back(writer_.cut(frames_[ids_.size()].site ? "too many different frames"
                                                         : "too many addresses in generated code"));
  } else if (end == Step::caller) {
    ids_.push_back(writer_.cut("too many frames"));
  } else if (end == Step::unknown) {
    ids_.push_back(writer_.cut("no unwind information"));
  } else if (end == Step::beyond_copy && !stack.bytes.empty() &&
             stack.address + stack.bytes.size() >= gathered.registers->sp() + config_.stack_size) {
    ids_.push_back(writer_.cut("deeper than --stack-size"));
  } else if (end == Step::beyond_copy || end == Step::unreadable) {
    ids_.push_back(writer_.cut("the rest could not be read"));
  }
  if (scope_of(header) == RecordScope::call && !was_interrupted(header))
    writer_.list_call_site(frames_);
  add_item({.kind = PFX_ITEM_FRAMES}, std::as_bytes(std::span(ids_)));
}

// Which words are addresses is the decoder's to say, so every one that has a name gets it.
void Resolver::add_names(const pfx_call& call, const AddressSpace& space, Gathered& gathered) {
  std::vector<uint64_t>& words = gathered.words;
  words.insert(words.end(), std::begin(call.args), std::end(call.args));
  if (gathered.registers) {
    const bool is_arm = gathered.registers->cpu->machine == EM_ARM;
    words.push_back(is_arm ? gathered.registers->pc & ~uint64_t{1} : gathered.registers->pc);
  }
  std::ranges::sort(words);
  words.erase(std::unique(words.begin(), words.end()), words.end());
  for (const uint64_t address : words) {
    const std::string_view name = address < lowest_address ? "" : space.name_of(address);
    if (name.empty()) continue;
    add_item({.address = address, .kind = PFX_ITEM_NAME}, std::as_bytes(std::span(name)));
  }
}

void Resolver::add_item(const pfx_item& item, Bytes bytes) {
  pfx_item head = item;
  head.length = static_cast<__u32>(bytes.size());
  for (const Bytes part : {bytes_of(head), bytes}) {
    items_.insert(items_.end(), part.begin(), part.end());
  }
  items_.resize(padded_to_8(items_.size()));
}

}  // namespace pfx
