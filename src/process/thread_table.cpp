#include "pfx/process/thread_table.hpp"

#include <elf.h>

#include <algorithm>

#include "pfx/records/layout.hpp"
#include "pfx/records/process.h"

namespace pfx {
namespace {

Abi abi_of_program(const ElfIdentity& identity, std::span<const Abi> abis, Abi observed) {
  if (identity.source == PFX_SOURCE_DEFAULT) return observed;
  const unsigned width = identity.elf_class == ELFCLASS32 ? 4 : 8;
  for (const Abi abi : abis) {
    if (elf_machine(abi) == identity.machine && pointer_size(abi) == width) return abi;
  }
  return observed;
}

}  // namespace

// A program for another CPU family runs under an emulator, whose calls are the host's.
std::array<Abi, PFX_GATES> abis_by_gate(uint16_t machine, const pfx_start& start) {
  const Abi host = abi_of_call(start.host_machine, PFX_GATE_NATIVE).value_or(host_abi());
  if (abi_of_call(machine, PFX_GATE_NATIVE) != host) machine = start.host_machine;
  std::array<Abi, PFX_GATES> abis{};
  for (size_t gate = 0; gate < abis.size(); gate++) {
    abis[gate] = abi_of_call(machine, static_cast<pfx_gate>(gate)).value_or(host);
  }
  return abis;
}

void ThreadTable::follow(const pfx_header& header, Bytes record) {
  switch (header.type) {
    case PFX_RECORD_THREAD:
      return on_thread(load<pfx_thread>(record));
    case PFX_RECORD_EXEC:
      return on_exec(load<pfx_thread>(record));
    case PFX_RECORD_EXIT:
      return on_exit(load<pfx_exit>(record));
    case PFX_RECORD_IDENTITY:
      identify(load<pfx_identity>(record));
      return;
    default:
      return on_process_fact(header, record);
  }
}

ThreadTable::Group& ThreadTable::identify(const pfx_identity& record) {
  const pfx_header& header = record.header;
  const auto source =
      static_cast<pfx_identity_source>(std::min<int>(record.source, PFX_SOURCE_DEFAULT));
  const ElfIdentity identity{record.e_machine, record.elf_class, record.byte_order, record.e_flags,
                             source};
  const auto abis = abis_by_gate(identity.machine, start_);
  const auto [place, is_new] = groups_.try_emplace(header.pid);
  Process& process = place->second.process;
  process = {.key = is_new ? ProcessKey{++last_key_} : process.key,
             .pid = header.pid,
             .generation = header.generation,
             .identity = identity,
             .identified_ns = header.time_ns,
             .abi = abi_of_program(identity, abis, abis[header.gate % PFX_GATES]),
             .abi_by_gate = abis,
             .cpu_ns = process.cpu_ns,
             .node = node_};
  sink_.on_process(process, header.time_ns);
  return place->second;
}

ThreadTable::Group& ThreadTable::group_of(const pfx_header& header) {
  const auto found = groups_.find(header.pid);
  if (found != groups_.end() && found->second.process.generation == header.generation)
    return found->second;
  return identify({header, 0, start_.host_machine, ELFCLASS64, ELFDATA2LSB, PFX_SOURCE_DEFAULT});
}

void ThreadTable::on_process_fact(const pfx_header& header, Bytes record) {
  const auto group = groups_.find(header.pid);
  if (group == groups_.end() || record.size() < sizeof(pfx_command)) return;
  Process& process = group->second.process;
  if (header.generation != process.generation) return;
  if (header.type == PFX_RECORD_CPU_TIME) {
    process.cpu_ns = load<pfx_cpu_time>(record).cpu_ns;
    return;
  }
  const auto command = load<pfx_command>(record);
  const size_t copied = std::min<size_t>(command.copied, PFX_COMMAND_BYTES);
  process.command_line = as_text(record.subspan(sizeof command)).substr(0, copied);
  process.command_is_cut = command.is_cut != 0;
  if (process.parent_pid == 0) process.parent_pid = command.parent_pid;
}

const Thread& ThreadTable::author_of(const pfx_header& header) {
  if (!recent_author_ || recent_author_->tid != header.tid) {
    const auto found = threads_.find(header.tid);
    recent_author_ = found == threads_.end() ? nullptr : &found->second;
  }
  Thread* const thread = recent_author_;
  if (!thread || thread->pid != header.pid) {
    return add({.header = header,
                .inner_pid = header.pid,
                .inner_tid = header.tid,
                .pid_namespace = start_.pid_namespace},
               false);
  }
  // The record of an exec was lost, so the name and the identity are those of another program.
  if (is_before(thread->generation, header.generation)) {
    thread->generation = header.generation;
    thread->comm.clear();
    group_of(header);
    sink_.on_thread_changed(*thread);
  }
  return *thread;
}

Thread& ThreadTable::add(const pfx_thread& record, bool is_forked) {
  const pfx_header& header = record.header;
  // The id had an earlier holder, whose EXIT record was lost.
  if (header.tid == header.pid && (is_forked || threads_.contains(header.tid)))
    end_process(header.pid, header.time_ns, 0, true);
  if (threads_.contains(header.tid)) end(header.tid, header.time_ns, 0, true);

  const Thread* const parent = is_forked ? find(record.related_tid) : nullptr;
  const ThreadKey key{++last_key_};
  Process& process = group_of(header).process;
  Thread& thread = threads_[header.tid] = {.key = key, .process = &process};
  describe(thread, record);
  // A new process shows its parent's command line until it has one of its own.
  if (parent && parent->process != &process) {
    process.command_line = parent->process->command_line;
    process.command_is_cut = parent->process->command_is_cut;
  }
  sink_.on_thread(thread, parent, header.time_ns);
  return thread;
}

void ThreadTable::describe(Thread& thread, const pfx_thread& record) {
  const pfx_header& header = record.header;
  Group& group = groups_.at(header.pid);
  group.tids.insert(header.tid);
  if (record.exe_inode != 0) group.process.exe_inode = record.exe_inode;
  thread = {.key = thread.key,
            .tid = header.tid,
            .pid = header.pid,
            .inner_tid = record.inner_tid,
            .inner_pid = record.inner_pid,
            .pid_namespace = record.pid_namespace,
            .uid = record.uid,
            .start_ns = record.start_ns,
            .cgroup_id = record.cgroup_id,
            .comm = std::string(until_nul(bytes_of(record.comm))),
            .process = &group.process,
            .node = node_,
            .rows_complete = false,
            .generation = header.generation,
            .described_ns = header.time_ns};
  if (record.has_parent_pid) thread.parent_pid = record.parent_pid;
  if (record.pid_namespace != start_.pid_namespace) {
    tids_by_inner_id_[{record.pid_namespace, record.inner_tid}] = header.tid;
  }
}

void ThreadTable::on_thread(const pfx_thread& record) {
  const auto found = threads_.find(record.header.tid);
  const bool is_same = found != threads_.end() && found->second.pid == record.header.pid &&
                       (found->second.start_ns == record.start_ns || found->second.start_ns == 0);
  if (!is_same) {
    add(record, record.header.flags & PFX_THREAD_FORKED);
    return;
  }
  describe(found->second, record);
  sink_.on_thread_changed(found->second);
}

// The kernel knows the old id only of a thread that has made a traced call. But an exec has ended
// all the others, so it is the one that is left. 0 if there is none.
uint32_t ThreadTable::execing_tid(const pfx_thread& record) const {
  const uint32_t pid = record.header.pid;
  const auto group = groups_.find(pid);
  if (group == groups_.end()) return 0;
  const std::set<uint32_t>& tids = group->second.tids;
  if (tids.contains(record.related_tid)) return record.related_tid;
  const auto worker = std::ranges::find_if(tids, [&](uint32_t tid) { return tid != pid; });
  if (worker != tids.end()) return *worker;
  return tids.empty() ? 0 : pid;
}

void ThreadTable::on_exec(const pfx_thread& record) {
  const pfx_header& header = record.header;
  const uint32_t old_tid = execing_tid(record);
  if (old_tid == 0) {
    const Thread& newcomer = add(record, false);
    return sink_.on_exec({&newcomer, header.time_ns, header.tid, record.start_ns, header.sequence});
  }
  if (const Thread* holder = old_tid != header.tid ? find(header.tid) : nullptr) {
    if (holder->pid != header.pid) {
      end(header.tid, header.time_ns, 0, true);
    } else {
      sink_.on_thread_end({.thread = holder, .time_ns = header.time_ns, .superseded = true});
      unlist(*holder);
      threads_.erase(header.tid);
    }
  }
  // Sinks point to the thread, so it changes its id without moving.
  auto node = threads_.extract(old_tid);
  Thread& thread = node.mapped();
  const uint64_t old_start_ns = thread.start_ns;
  unlist(thread);
  node.key() = header.tid;
  threads_.insert(std::move(node));
  group_of(header);
  describe(thread, record);
  thread.rows_complete = !(header.flags & PFX_THREAD_ROWS_PENDING);
  sink_.on_exec({&thread, header.time_ns, old_tid, old_start_ns, header.sequence});
}

void ThreadTable::unlist(const Thread& thread) {
  groups_.at(thread.pid).tids.erase(thread.tid);
  tids_by_inner_id_.erase({thread.pid_namespace, thread.inner_tid});
  recent_author_ = nullptr;
}

void ThreadTable::end(uint32_t tid, uint64_t time_ns, int status, bool detached) {
  const Thread& thread = threads_.at(tid);
  const uint32_t pid = thread.pid;
  const bool is_last = groups_.at(pid).tids.size() == 1;
  sink_.on_thread_end({&thread, time_ns, status, detached, is_last});
  unlist(thread);
  threads_.erase(tid);
  if (is_last) groups_.erase(pid);
}

// The leader ends last.
void ThreadTable::end_process(uint32_t pid, uint64_t time_ns, int status, bool detached) {
  const auto group = groups_.find(pid);
  if (group == groups_.end()) return;
  std::vector<uint32_t> tids(group->second.tids.begin(), group->second.tids.end());
  std::stable_partition(tids.begin(), tids.end(), [&](uint32_t tid) { return tid != pid; });
  for (const uint32_t tid : tids) end(tid, time_ns, status, detached);
}

void ThreadTable::on_exit(const pfx_exit& record) {
  const pfx_header& header = record.header;
  const auto found = threads_.find(header.tid);
  if (found == threads_.end() || found->second.pid != header.pid) return;
  Thread& thread = found->second;
  Group& group = groups_.at(header.pid);
  const bool detached = header.flags & PFX_EXIT_DETACHED;
  const auto status = static_cast<int>(record.status);
  thread.rows_complete = !(header.flags & PFX_EXIT_ROWS_PENDING);
  // The threads' sum lacks those that were never traced, and the kernel's may lack one that is
  // being released.
  if (record.cpu_ns) {
    group.process.cpu_ns =
        std::max(group.process.cpu_ns.value_or(0) + record.cpu_ns, record.process_cpu_ns);
  }

  if (header.flags & PFX_EXIT_LAST_THREAD) {
    end_process(header.pid, header.time_ns, status, detached);
  } else if (header.tid == header.pid && group.tids.size() > 1) {
    thread.has_exited = true;
    group.leader_status = status;
  } else {
    // If only some threads are traced, the leader may have been waiting for just this one.
    const bool frees_leader = group.tids.size() == 2 && group.tids.contains(header.pid) &&
                              threads_.at(header.pid).has_exited;
    end(header.tid, header.time_ns, status, detached);
    if (frees_leader) end(header.pid, header.time_ns, group.leader_status, detached);
  }
}

void ThreadTable::detach_all(uint64_t time_ns) {
  std::vector<const Thread*> threads = all_threads();
  std::ranges::sort(threads, {}, &Thread::key);
  for (const Thread* thread : threads) end(thread->tid, time_ns, 0, true);
}

const Thread* ThreadTable::find(uint32_t tid) const {
  const auto found = threads_.find(tid);
  return found == threads_.end() ? nullptr : &found->second;
}

const Thread* ThreadTable::find_seen_by(const Thread& viewer, uint32_t inner_tid) const {
  if (viewer.pid_namespace == start_.pid_namespace) return find(inner_tid);
  const auto found = tids_by_inner_id_.find({viewer.pid_namespace, inner_tid});
  return found == tids_by_inner_id_.end() ? nullptr : find(found->second);
}

const Process* ThreadTable::find_process(uint32_t pid) const {
  const auto found = groups_.find(pid);
  return found == groups_.end() ? nullptr : &found->second.process;
}

std::vector<const Thread*> ThreadTable::threads_of(const Process& process) const {
  std::vector<const Thread*> threads;
  for (const uint32_t tid : groups_.at(process.pid).tids) threads.push_back(find(tid));
  return threads;
}

std::vector<const Thread*> ThreadTable::all_threads() const {
  std::vector<const Thread*> threads;
  threads.reserve(threads_.size());
  for (const auto& [tid, thread] : threads_) threads.push_back(&thread);
  std::ranges::sort(threads, {}, [](const Thread* one) { return std::pair(one->pid, one->tid); });
  return threads;
}

std::vector<uint32_t> ThreadTable::pids() const {
  std::vector<uint32_t> pids;
  for (const auto& [pid, group] : groups_) {
    if (!group.tids.empty()) pids.push_back(pid);
  }
  return pids;
}

}  // namespace pfx
