#include "pfx/store/prologue.hpp"
#include "pfx/records/uring.h"

#include <algorithm>
#include <utility>

#include "pfx/records/process.h"

namespace pfx::store {
namespace {

constexpr size_t definition_limit = 64 << 20;
// Threads whose EXIT record was lost would otherwise add up for as long as the trace runs.
constexpr size_t thread_limit = 1 << 18;

// An execve that is still open began under the id that its thread had before.
std::vector<std::byte> under_id(uint32_t tid, std::vector<std::byte> records) {
  for_each_record(records, [&](pfx_header header, Bytes record) {
    header.tid = tid;
    std::memcpy(&records[record.data() - records.data()], &header, sizeof header);
  });
  return records;
}

}  // namespace

void Prologue::absorb(const pfx_header& header, Bytes record) {
  calls_.follow(header, record,
                [this](const LatestCall& call) { call_bytes_ -= call.records.size(); });
  switch (header.type) {
    case PFX_RECORD_CALL:
    case PFX_RECORD_REJECTED:
      if (has_room_for_thread(header)) restart_call(header, true);
      return;
    case PFX_RECORD_ENTRY:
    case PFX_RECORD_PART:
      if (header.flags & PFX_CALL_URING) return;
      return extend_call(header, record);
    case PFX_RECORD_THREAD:
      return absorb_thread(header, record);
    case PFX_RECORD_EXEC:
      return absorb_exec(header, record);
    case PFX_RECORD_EXIT:
      return absorb_exit(header);
    case PFX_RECORD_START:
      return start_.assign(record.begin(), record.end());
    case PFX_RECORD_IDENTITY:
      if (!has_room_for_thread(header)) return;
      return processes_[header.pid].identity.assign(record.begin(), record.end());
    case PFX_RECORD_COMMAND:
      if (const auto process = processes_.find(header.pid); process != processes_.end()) {
        process->second.command.assign(record.begin(), record.end());
      }
      return;
    case PFX_RECORD_CLOCK:  // its `since_ns` lies where a name's key does
    case PFX_RECORD_INTERFACE:
    case PFX_RECORD_CONTAINER:
      if (!has_room_for_definition(record)) return;
      return names_[{header.type, load<pfx_name>(record).key}].assign(record.begin(), record.end());
    default:
      if (header.type >= PFX_RECORD_FIRST_CODE && has_room_for_definition(record)) {
        code_.insert(code_.end(), record.begin(), record.end());
      }
  }
}

bool Prologue::has_room_for_definition(Bytes record) {
  definition_bytes_ += record.size();
  lacks_definitions_ |= definition_bytes_ > definition_limit;
  return definition_bytes_ <= definition_limit;
}

bool Prologue::has_room_for_thread(const pfx_header& header) {
  if (std::max(threads_, processes_.size()) < thread_limit || is_alive(header)) return true;
  lacks_definitions_ = true;
  return false;
}

void Prologue::forget_process(uint32_t pid) {
  if (const auto process = processes_.extract(pid)) threads_ -= process.mapped().threads.size();
}

// However the thread came to be, it is simply there when the replay begins.
void Prologue::absorb_thread(const pfx_header& header, Bytes record) {
  if (!has_room_for_thread(header)) return;
  auto thread = load<pfx_thread>(record);
  thread.header.flags = PFX_THREAD_PRESENT;
  thread.related_tid = thread.related_pid = 0;
  Records& kept = processes_[header.pid].threads[header.tid];
  threads_ += kept.empty() ? 1 : 0;
  kept.clear();
  append_record(kept, PFX_RECORD_THREAD, thread);
}

void Prologue::absorb_exec(const pfx_header& header, Bytes record) {
  if (const auto process = processes_.find(header.pid); process != processes_.end()) {
    threads_ -= std::exchange(process->second.threads, {}).size();
  }
  absorb_thread(header, record);
}

void Prologue::absorb_exit(const pfx_header& header) {
  const auto process = processes_.find(header.pid);
  if (process == processes_.end()) return;
  threads_ -= process->second.threads.erase(header.tid);
  if (process->second.threads.empty() || header.flags & PFX_EXIT_LAST_THREAD) {
    forget_process(header.pid);
  }
}

void Prologue::extend_call(const pfx_header& header, Bytes record) {
  // A blocked call is read from outside its thread, and the report may come after the end of
  // either.
  if (orphans(header) || (header.flags & PFX_CALL_SWEPT && !is_alive(header))) return;
  if (!has_room_for_thread(header)) return;
  if (call_bytes_ + record.size() > call_limit_) {
    restart_call(header, true);
    return;
  }
  LatestCall& call = calls_[header.tid];
  if (call.sequence != header.sequence) restart_call(header, false);
  call.records.insert(call.records.end(), record.begin(), record.end());
  call_bytes_ += record.size();
}

bool Prologue::is_alive(const pfx_header& header) const {
  const auto process = processes_.find(header.pid);
  return process != processes_.end() && process->second.threads.contains(header.tid);
}

void Prologue::restart_call(const pfx_header& header, bool over) {
  LatestCall& call = calls_[header.tid];
  call_bytes_ -= call.records.size();
  call = {.sequence = header.sequence, .over = over};
}

void Prologue::write(RecordSink& sink) const {
  sink.on_records(start_);
  for (const auto& [key, name] : names_) sink.on_records(name);
  sink.on_records(code_);
  for (const auto& [pid, process] : processes_) {
    sink.on_records(process.identity);
    for (const auto& [tid, thread] : process.threads) sink.on_records(thread);
    sink.on_records(process.command);
  }

  std::multimap<uint64_t, Records> calls_by_time;
  for (const auto& [tid, call] : calls_) {
    calls_by_time.emplace(load<pfx_call>(call.records).entry_ns, under_id(tid, call.records));
  }
  for (const auto& [entry_ns, records] : calls_by_time) sink.on_records(records);
}

bool Prologue::orphans(const pfx_header& header) const {
  if (header.type < PFX_RECORD_CALL || header.type > PFX_RECORD_REJECTED) return false;
  if (header.flags & PFX_CALL_URING) return false;
  const LatestCall* const call = calls_.find(header.tid);
  if (!call) return false;
  const auto calls_since = static_cast<int32_t>(header.sequence - call->sequence);
  return calls_since == 0 ? call->over : calls_since < 0 && header.flags & PFX_CALL_SWEPT;
}

}  // namespace pfx::store
