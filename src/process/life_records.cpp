#include "pfx/process/life_records.hpp"

#include <algorithm>

#include "pfx/records/process.h"
#include "pfx/records/stream.hpp"

namespace pfx {
namespace {

pfx_header header_about(const Thread& thread, uint64_t time_ns) {
  return {
      .pid = thread.pid, .tid = thread.tid, .generation = thread.generation, .time_ns = time_ns};
}

pfx_thread record_of(const Thread& thread) {
  pfx_thread record{.header = header_about(thread, thread.described_ns),
                    .start_ns = thread.start_ns,
                    .cgroup_id = thread.cgroup_id,
                    .exe_inode = thread.process->exe_inode,
                    .inner_pid = thread.inner_pid,
                    .inner_tid = thread.inner_tid,
                    .pid_namespace = thread.pid_namespace,
                    .uid = thread.uid,
                    .parent_pid = thread.parent_pid.value_or(0),
                    .has_parent_pid = thread.parent_pid.has_value()};
  thread.comm.copy(record.comm, sizeof record.comm);
  return record;
}

}  // namespace

void append_identity(std::vector<std::byte>& records, pfx_header about,
                     const ElfIdentity& identity) {
  about.flags = about.sequence = 0;
  append_record(records, PFX_RECORD_IDENTITY,
                pfx_identity{about, identity.flags, identity.machine, identity.elf_class,
                             identity.byte_order, static_cast<__u8>(identity.source)});
}

void append_command(std::vector<std::byte>& records, const Process& process, uint64_t time_ns,
                    std::string_view command_line, bool is_cut, uint32_t parent_pid) {
  const pfx_header header{
      .pid = process.pid, .tid = process.pid, .generation = process.generation, .time_ns = time_ns};
  append_record(records, PFX_RECORD_COMMAND,
                pfx_command{header, static_cast<__u16>(command_line.size()), is_cut, parent_pid},
                std::as_bytes(std::span(command_line)));
}

void LifeRecorder::on_process(const Process& process, uint64_t time_ns) {
  const auto gate =
      std::ranges::find(process.abi_by_gate, process.abi) - process.abi_by_gate.data();
  append_identity(records,
                  {.gate = static_cast<__u8>(gate),
                   .pid = process.pid,
                   .tid = process.pid,
                   .generation = process.generation,
                   .time_ns = time_ns},
                  process.identity);
  if (process.command_line.empty()) return;
  append_command(records, process, time_ns, process.command_line, process.command_is_cut,
                 process.parent_pid);
}

void LifeRecorder::on_thread(const Thread& thread, const Thread* parent, uint64_t /*time_ns*/) {
  pfx_thread record = record_of(thread);
  record.header.flags = parent ? PFX_THREAD_FORKED : PFX_THREAD_PRESENT;
  record.related_tid = parent ? parent->tid : 0;
  record.related_pid = parent ? parent->pid : 0;
  append_record(records, PFX_RECORD_THREAD, record);
}

void LifeRecorder::on_thread_changed(const Thread& thread) {
  append_record(records, PFX_RECORD_THREAD, record_of(thread));
}

void LifeRecorder::on_exec(const Exec& exec) {
  pfx_thread record = record_of(*exec.thread);
  record.header.sequence = exec.sequence;
  record.related_tid = exec.old_tid;
  append_record(records, PFX_RECORD_EXEC, record);
}

void LifeRecorder::on_thread_end(const ThreadEnd& end) {
  if (end.superseded) return;  // the EXEC record implies that
  pfx_exit record{.header = header_about(*end.thread, end.time_ns),
                  .status = static_cast<__u32>(end.status),
                  .cpu_ns = end.last_of_process ? end.thread->process->cpu_ns.value_or(0) : 0};
  record.header.flags =
      (end.detached ? PFX_EXIT_DETACHED : 0) | (end.last_of_process ? PFX_EXIT_LAST_THREAD : 0);
  append_record(records, PFX_RECORD_EXIT, record);
}

}  // namespace pfx
