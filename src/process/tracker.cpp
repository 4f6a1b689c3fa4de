#include "pfx/process/tracker.hpp"

#include <elf.h>

#include <algorithm>

#include "pfx/base/error.hpp"
#include "pfx/process/container_record.hpp"
#include "pfx/process/process_facts.hpp"
#include "pfx/records/waiter.h"

namespace pfx {
namespace {

// Past these, the oldest is forgotten.
constexpr size_t max_clock_changes = 1024;

Abi abi_of_process(const ElfIdentity& identity, std::span<const Abi> abis, Abi observed) {
  if (identity.source == PFX_SOURCE_DEFAULT) return observed;
  const unsigned width = identity.elf_class == ELFCLASS32 ? 4 : 8;
  for (const Abi abi : abis) {
    if (elf_machine(abi) == identity.machine && pointer_size(abi) == width) return abi;
  }
  return observed;
}

}  // namespace

void Tracker::on_records(Bytes records) {
  const bool whole = for_each_record(records, [this](const pfx_header& header, Bytes record) {
    if (!ended_ && header.gate < PFX_GATES) on_record(header, record);
  });
  if (!whole) throw Error("the trace is damaged: a record has an impossible length");
}

void Tracker::on_record(const pfx_header& header, Bytes record) {
  if (!started_) {
    if (header.type != PFX_RECORD_START) throw Error("the trace is damaged: its start is missing");
    return on_start(load<pfx_start>(record));
  }
  latest_ns_ = std::max<uint64_t>(latest_ns_, header.time_ns);
  switch (header.type) {
    case PFX_RECORD_URING_SUBMIT:
    case PFX_RECORD_URING_COMPLETE:
      return on_operation(header, record);
    case PFX_RECORD_CALL:
    case PFX_RECORD_ENTRY:
    case PFX_RECORD_PART:
    case PFX_RECORD_REJECTED: {
      if (header.flags & PFX_CALL_URING) return on_operation(header, record);
      // The sweep may have looked at a thread just before it ended.
      if (header.flags & PFX_CALL_SWEPT && !find_tracked(header.tid)) return;
      TrackedThread& tracked = thread_of(header);
      calls_cut_short_ += header.type == PFX_RECORD_CALL && header.flags & PFX_CALL_CUT_SHORT;
      return tracked.pairer.on_call_record(record, tracked.owner->abis[header.gate]);
    }
    case PFX_RECORD_SIGNAL:
      return on_signal(header, record);
    case PFX_RECORD_THREAD:
      return on_thread(load<pfx_thread>(record));
    case PFX_RECORD_EXEC:
      return on_exec(load<pfx_thread>(record));
    case PFX_RECORD_EXIT:
      return on_exit(load<pfx_exit>(record));
    case PFX_RECORD_IDENTITY:
      identify(load<pfx_identity>(record));
      return;
    case PFX_RECORD_SUMMARY_ROW: {
      const auto row = load<pfx_summary_row>(record);
      return sink_.on_summary_row(row, abis_of(start.host_machine)[row.key.gate % PFX_GATES]);
    }
    case PFX_RECORD_ROWS_COLLECTED:
      return sink_.on_rows_collected();
    case PFX_RECORD_INTERFACE:
      return on_interface(record);
    case PFX_RECORD_CONTAINER:
      return learn_container(*this, record);
    case PFX_RECORD_CLOCK:
      return on_clock(load<pfx_clock>(record));
    case PFX_RECORD_COMMAND:
    case PFX_RECORD_CPU_TIME:
      if (const auto owner = processes_.find(header.pid); owner != processes_.end())
        note_process_fact(owner->second.process, record);
      return;
    case PFX_RECORD_WAITER:
      return sink_.on_waiter_record(header, record);
    case PFX_RECORD_TICK:
      return on_tick(header.time_ns);
    case PFX_RECORD_END:
      return on_end(load<pfx_end>(record));
    default:
      if (header.type >= PFX_RECORD_FIRST_CODE) sink_.on_code_record(header, record);
  }
}

void Tracker::show_operations(uint64_t pending_after_ns) {
  shows_operations_ = true;
  operations_.report_pending_after(pending_after_ns);
}

void Tracker::on_operation(const pfx_header& header, Bytes record) {
  // An operation may complete after its thread has ended, which ended it for this trace.
  const bool is_by_thread =
      header.flags & PFX_CALL_URING_SUBMIT || header.flags & PFX_CALL_ENTRY_UNSEEN;
  if (!shows_operations_ || (!is_by_thread && !find_tracked(header.tid))) return;
  TrackedThread& tracked = is_by_thread ? thread_of(header) : *find_tracked(header.tid);
  if (header.type == PFX_RECORD_URING_SUBMIT) {
    tracked.pairer.note_losses(load<pfx_call>(record).lost, header.time_ns);
  }
  operations_.on_record(record, tracked.thread, tracked.owner->abis[header.gate]);
}

void Tracker::on_start(const pfx_start& record) {
  const std::optional<Abi> native = abi_of_call(record.host_machine, PFX_GATE_NATIVE);
  if (!native) throw Error("the trace is from an unknown kind of CPU; use a newer pfx-trace");
  start = record;
  host = *native;
  latest_ns_ = record.header.time_ns;
  started_ = true;
  sink_.on_start(*this);
}

void Tracker::on_signal(const pfx_header& header, Bytes record) {
  TrackedThread* taker = &thread_of(header);
  const TrackedProcess& owner = *taker->owner;
  const auto is_alive = [&](uint32_t tid) { return tid != header.pid || !owner.leader_status; };
  // An ignored signal is addressed to the leader even after that has exited.
  const auto survivor = std::ranges::find_if(owner.tids, is_alive);
  if (!is_alive(header.tid) && survivor != owner.tids.end()) taker = find_tracked(*survivor);
  taker->pairer.on_signal(record);
  if (taker->pairer.holds_signals()) holding_signals_.insert(taker->thread.tid);

  if (!(header.flags & PFX_SIGNAL_STOPS)) return;
  for (const uint32_t tid : owner.tids) {
    if (tid == taker->thread.tid || !is_alive(tid)) continue;
    find_tracked(tid)->pairer.on_group_stop(load<pfx_signal>(record));
    holding_signals_.insert(tid);
  }
}

void Tracker::on_interface(Bytes record) {
  ++revision;
  make_room_for_name(interfaces);
  interfaces[load<pfx_name>(record).key] =
      until_nul(record.subspan(std::min(record.size(), sizeof(pfx_name))));
}

void Tracker::on_clock(const pfx_clock& record) {
  if (clock_changes.size() == max_clock_changes) clock_changes.erase(clock_changes.begin());
  clock_changes.push_back(record);
}

// A program for another CPU family runs under an emulator, whose calls are the host's.
Tracker::GateAbis Tracker::abis_of(uint16_t machine) const {
  if (abi_of_call(machine, PFX_GATE_NATIVE) != host) machine = start.host_machine;
  GateAbis abis{};
  for (size_t gate = 0; gate < abis.size(); gate++) {
    abis[gate] = abi_of_call(machine, static_cast<pfx_gate>(gate)).value_or(host);
  }
  return abis;
}

Tracker::TrackedProcess& Tracker::identify(const pfx_identity& record) {
  const pfx_header& header = record.header;
  const auto source =
      static_cast<pfx_identity_source>(std::min<int>(record.source, PFX_SOURCE_DEFAULT));
  const ElfIdentity identity{record.e_machine, record.elf_class, record.byte_order, record.e_flags,
                             source};
  const auto [place, is_new] = processes_.try_emplace(header.pid);
  TrackedProcess& owner = place->second;
  owner.abis = abis_of(identity.machine);
  const ProcessKey key = is_new ? ProcessKey{++last_key_} : owner.process.key;
  const std::optional<uint64_t> cpu_ns = owner.process.cpu_ns;
  owner.process = {key, header.pid, header.generation, identity,
                   abi_of_process(identity, owner.abis, owner.abis[header.gate])};
  owner.process.cpu_ns = cpu_ns;
  owner.process.node = node_;
  sink_.on_process(owner.process, header.time_ns);
  return owner;
}

Tracker::TrackedProcess& Tracker::process_of(const pfx_header& header) {
  const auto found = processes_.find(header.pid);
  if (found != processes_.end() && found->second.process.generation == header.generation)
    return found->second;
  return identify({header, 0, start.host_machine, ELFCLASS64, ELFDATA2LSB, PFX_SOURCE_DEFAULT});
}

Tracker::TrackedThread* Tracker::find_tracked(uint32_t tid) {
  if (recent_ && recent_->thread.tid == tid) return recent_;
  const auto found = threads_.find(tid);
  return recent_ = found == threads_.end() ? nullptr : found->second.get();
}

Tracker::TrackedThread& Tracker::thread_of(const pfx_header& header) {
  TrackedThread* tracked = find_tracked(header.tid);
  if (tracked && tracked->thread.pid == header.pid) {
    // The record of an exec was lost, so the name and the identity are those of another program.
    if (static_cast<int32_t>(header.generation - tracked->generation) > 0) {
      tracked->generation = header.generation;
      tracked->thread.comm.clear();
      process_of(header);
    }
    return *tracked;
  }
  return add_thread({.header = header,
                     .inner_pid = header.pid,
                     .inner_tid = header.tid,
                     .pid_namespace = start.pid_namespace},
                    ThreadOrigin::joined);
}

Tracker::TrackedThread& Tracker::add_thread(const pfx_thread& record, ThreadOrigin origin) {
  const pfx_header& header = record.header;
  // An earlier holder of this id, whose EXIT record was lost.
  if (header.tid == header.pid &&
      (origin == ThreadOrigin::forked || threads_.contains(header.tid))) {
    end_earlier_process(header);
  }
  if (threads_.contains(header.tid)) end_thread(header.tid, header.time_ns, 0, true);
  TrackedThread& tracked = *(threads_[header.tid] = std::make_unique<TrackedThread>(sink_, parts_));
  tracked.thread.key = ThreadKey{++last_key_};
  describe(tracked, record);
  const Thread* parent = origin == ThreadOrigin::forked ? find_thread(record.related_tid) : nullptr;
  if (origin == ThreadOrigin::forked && !parent) origin = ThreadOrigin::joined;
  if (parent) inherit_command_line(tracked.owner->process, *parent->process);
  sink_.on_thread(tracked.thread, origin, parent, header.time_ns);
  return tracked;
}

void Tracker::describe(TrackedThread& tracked, const pfx_thread& record) {
  if (!tracked.owner) tracked.owner = &process_of(record.header);
  tracked.owner->tids.insert(record.header.tid);
  tracked.generation = record.header.generation;
  tracked.thread = {.key = tracked.thread.key,
                    .tid = record.header.tid,
                    .pid = record.header.pid,
                    .inner_tid = record.inner_tid,
                    .inner_pid = record.inner_pid,
                    .pid_namespace = record.pid_namespace,
                    .uid = record.uid,
                    .start_ns = record.start_ns,
                    .cgroup_id = record.cgroup_id,
                    .comm = std::string(until_nul(std::as_bytes(std::span(record.comm)))),
                    .process = &tracked.owner->process,
                    .node = node_,
                    .rows_complete = false};
  if (record.pid_namespace != start.pid_namespace) {
    tids_by_inner_id_[{record.pid_namespace, record.inner_tid}] = record.header.tid;
  }
}

void Tracker::on_thread(const pfx_thread& record) {
  TrackedThread* tracked = find_tracked(record.header.tid);
  const uint16_t flags = record.header.flags;
  const bool is_same =
      tracked && tracked->thread.pid == record.header.pid &&
      (tracked->thread.start_ns == record.start_ns || tracked->thread.start_ns == 0);
  if (is_same) return describe(*tracked, record);
  add_thread(record, flags & PFX_THREAD_FORKED    ? ThreadOrigin::forked
                     : flags & PFX_THREAD_PRESENT ? ThreadOrigin::present
                                                  : ThreadOrigin::joined);
}

// The kernel knows the old id only of a thread that has made a traced call. But an exec has ended
// all the others, so it is the one that is left. 0 if there is none.
uint32_t Tracker::execing_tid(const pfx_thread& record) const {
  const uint32_t pid = record.header.pid;
  const auto owner = processes_.find(pid);
  if (owner == processes_.end()) return 0;
  const std::set<uint32_t>& tids = owner->second.tids;
  if (tids.contains(record.related_tid)) return record.related_tid;
  const auto worker = std::ranges::find_if(tids, [&](uint32_t tid) { return tid != pid; });
  if (worker != tids.end()) return *worker;
  return tids.empty() ? 0 : pid;
}

void Tracker::on_exec(const pfx_thread& record) {
  const pfx_header& header = record.header;
  const uint32_t old_tid = execing_tid(record);
  if (old_tid == 0) {
    const TrackedThread& newcomer = add_thread(record, ThreadOrigin::joined);
    return sink_.on_exec({&newcomer.thread, header.time_ns, header.tid, record.start_ns});
  }
  std::unique_ptr<TrackedThread> execing = take_thread(old_tid);
  if (const TrackedThread* holder = find_tracked(header.tid);
      holder && holder->owner != execing->owner) {
    end_thread(header.tid, header.time_ns, 0, true);
  }
  if (TrackedThread* leader = find_tracked(header.tid)) {
    leader->pairer.close();
    operations_.on_thread_end(leader->thread, header.time_ns, false);
    sink_.on_thread_end({.thread = &leader->thread, .time_ns = header.time_ns, .superseded = true});
    marked_losses_ += take_thread(header.tid)->pairer.reported_losses();
  }
  const uint64_t old_start_ns = execing->thread.start_ns;
  TrackedThread& tracked = *(threads_[header.tid] = std::move(execing));
  tracked.owner->leader_status.reset();
  tracked.owner = nullptr;
  describe(tracked, record);
  tracked.thread.rows_complete = !(header.flags & PFX_THREAD_ROWS_PENDING);
  sink_.on_exec({&tracked.thread, header.time_ns, old_tid, old_start_ns});
}

std::unique_ptr<Tracker::TrackedThread> Tracker::take_thread(uint32_t tid) {
  auto node = threads_.extract(tid);
  if (!node) return nullptr;
  std::unique_ptr<TrackedThread> tracked = std::move(node.mapped());
  tracked->owner->tids.erase(tid);
  tids_by_inner_id_.erase({tracked->thread.pid_namespace, tracked->thread.inner_tid});
  recent_ = nullptr;
  return tracked;
}

void Tracker::end_thread(uint32_t tid, uint64_t time_ns, int status, bool detached) {
  TrackedThread& tracked = *find_tracked(tid);
  const bool last = tracked.owner->tids.size() == 1;
  const uint32_t pid = tracked.thread.pid;
  if (!detached) tracked.pairer.close();
  operations_.on_thread_end(tracked.thread, time_ns, detached);
  sink_.on_thread_end({&tracked.thread, time_ns, status, detached, last});
  marked_losses_ += take_thread(tid)->pairer.reported_losses();
  if (last) processes_.erase(pid);
}

// Its pid has been given to another, so the EXIT records of all its threads were lost.
void Tracker::end_earlier_process(const pfx_header& header) {
  const auto earlier = processes_.find(header.pid);
  if (earlier == processes_.end()) return;
  const std::set<uint32_t> tids = earlier->second.tids;
  for (const uint32_t tid : tids) end_thread(tid, header.time_ns, 0, true);
}

void Tracker::on_exit(const pfx_exit& record) {
  const pfx_header& header = record.header;
  TrackedThread* tracked = find_tracked(header.tid);
  if (!tracked || tracked->thread.pid != header.pid) return;
  const bool detached = header.flags & PFX_EXIT_DETACHED;
  if (!detached) tracked->pairer.close();
  tracked->pairer.note_losses(record.lost, header.time_ns);
  tracked->thread.rows_complete = !(header.flags & PFX_EXIT_ROWS_PENDING);
  TrackedProcess& owner = *tracked->owner;
  if (record.cpu_ns) owner.process.cpu_ns = owner.process.cpu_ns.value_or(0) + record.cpu_ns;
  const auto status = static_cast<int>(record.status);
  const bool is_leader = header.tid == header.pid;

  if (header.flags & PFX_EXIT_LAST_THREAD) {
    const std::set<uint32_t> tids = owner.tids;
    for (const uint32_t tid : tids) {
      if (tid != header.pid) end_thread(tid, header.time_ns, status, detached);
    }
    if (tids.contains(header.pid)) end_thread(header.pid, header.time_ns, status, detached);
  } else if (is_leader && owner.tids.size() > 1) {
    owner.leader_status = status;
  } else {
    // Only some threads are traced, and the leader was waiting for this last one.
    const bool frees_leader =
        owner.tids.size() == 2 && owner.tids.contains(header.pid) && owner.leader_status;
    const int leader_status = owner.leader_status.value_or(0);
    end_thread(header.tid, header.time_ns, status, detached);
    if (frees_leader) end_thread(header.pid, header.time_ns, leader_status, detached);
  }
}

void Tracker::on_tick(uint64_t time_ns) {
  std::erase_if(holding_signals_, [&](uint32_t tid) {
    TrackedThread* tracked = find_tracked(tid);
    if (!tracked) return true;
    tracked->pairer.release_overdue_signals(time_ns);
    return !tracked->pairer.holds_signals();
  });
  operations_.on_tick(time_ns);
  sink_.on_tick(time_ns);
}

void Tracker::on_end(const pfx_end& record) {
  for (const uint32_t tid : holding_signals_) {
    if (TrackedThread* tracked = find_tracked(tid))
      tracked->pairer.release_overdue_signals(UINT64_MAX);
  }
  uint64_t marked = marked_losses_;
  for (const auto& [tid, tracked] : threads_) marked += tracked->pairer.reported_losses();
  const uint64_t time_ns = record.header.time_ns;
  if (record.lost_calls > marked) sink_.on_lost(nullptr, record.lost_calls - marked, time_ns);
  ended_ = true;
  end_ = {time_ns, std::max<uint64_t>(record.lost_calls, marked), record.lost_events,
          record.unsummarised_calls, (record.header.flags & PFX_END_LOSS_INEXACT) != 0};
  end_.skipped_events = record.skipped_events;
  end_.lacked_perf_events = end_.loss_inexact && record.header.flags & PFX_END_LACKED_PERF_EVENTS;
  end_.calls_cut_short = calls_cut_short_;
  end_.hid_operations = !shows_operations_ && record.header.flags & PFX_END_SAW_URING;
  operations_.on_finish(time_ns);
  sink_.on_finish(end_);
}

void Tracker::finish() {
  if (started_ && !ended_) on_end({.header = {.time_ns = latest_ns_}});
}

std::vector<uint32_t> Tracker::live_pids() const {
  std::vector<uint32_t> pids;
  for (const auto& [pid, owner] : processes_) {
    if (!owner.tids.empty()) pids.push_back(pid);
  }
  return pids;
}

const Thread* Tracker::find_thread(uint32_t tid) const {
  const auto found = threads_.find(tid);
  return found == threads_.end() ? nullptr : &found->second->thread;
}

const Thread* Tracker::find_thread_seen_by(const Thread& viewer, uint32_t inner_tid) const {
  if (viewer.pid_namespace == start.pid_namespace) return find_thread(inner_tid);
  const auto found = tids_by_inner_id_.find({viewer.pid_namespace, inner_tid});
  return found == tids_by_inner_id_.end() ? nullptr : find_thread(found->second);
}

}  // namespace pfx
