#include "pfx/session/thread_selector.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "pfx/capture/name_matcher.hpp"
#include "pfx/records/process.h"
#include "pfx/records/uring.h"
#include "pfx/store/prologue.hpp"
#include "pfx/target/container.hpp"

namespace pfx {
namespace {

constexpr size_t most_examples = 100;
constexpr size_t most_held_bytes = 1 << 20;

template <typename List, typename Value>
bool has(const List& list, const Value& value) {
  return std::ranges::find(list, value) != list.end();
}

std::string_view name_of(const pfx_thread& thread) {
  return until_nul(std::as_bytes(std::span(thread.comm)));
}

bool is_container(std::string_view wanted, const ContainerRecord& container) {
  constexpr size_t short_id_digits = 12;
  if (const size_t scheme = wanted.find("://"); scheme != std::string_view::npos) {
    wanted.remove_prefix(scheme + 3);
  }
  const bool is_id = container.name.size() == short_id_digits &&
                     container.name.find_first_not_of("0123456789abcdef") == std::string::npos;
  // Fewer digits may well be another container's name, such as "db".
  const bool is_prefix =
      wanted.size() >= 4 && container.name.starts_with(wanted.substr(0, short_id_digits));
  return wanted == container.name || wanted == container.member.container || (is_id && is_prefix);
}

}  // namespace

ThreadChoice::ThreadChoice(const Config& config)
    : target_(config.target),
      selection_(config.selection),
      names_some_(target_.attaches() || selection_.selects_cgroups()),
      narrows_further_(!selection_.comm_globs.empty() || !selection_.excluded_pids.empty()),
      globs_(compile_name_globs(selection_.comm_globs)) {}

bool ThreadChoice::names_thread(uint32_t tid) const { return has(target_.tids, tid); }

bool ThreadChoice::names_process(const pfx_thread& thread, std::string_view process_name) const {
  const auto is_its_name = [&](std::string_view name) {
    return name.substr(name.rfind('/') + 1, PFX_COMM_BYTES - 1) == process_name;
  };
  const auto is_among = [&](const std::vector<uint32_t>& ids) {
    return has(ids, thread.header.pid) || has(ids, thread.header.tid);
  };
  return is_among(target_.pids) || is_among(target_.tree_pids) ||
         std::ranges::any_of(target_.names, is_its_name) ||
         std::ranges::any_of(target_.tree_names, is_its_name);
}

bool ThreadChoice::names_container(const ContainerRecord& container) {
  if (other_containers_.size() < most_examples) {
    const PodMember& member = container.member;
    other_containers_.insert(
        member.pod.empty()
            ? container.name
            : fmt::format("{} in {}", member.container.empty() ? container.name : member.container,
                          member.pod));
  }
  const auto is_it = [&](const std::string& wanted) { return is_container(wanted, container); };
  return has(selection_.pods, container.member.pod) ||
         std::ranges::any_of(selection_.containers, is_it);
}

bool ThreadChoice::has_wanted_name(std::string_view name) const {
  return std::ranges::any_of(globs_, [&](const pfx_name_matcher& matcher) {
    uint64_t state = matcher.starts;
    for (const char byte : name) state = pfx_name_step(&matcher, state, static_cast<__u8>(byte));
    return (state & matcher.ends) != 0;
  });
}

bool ThreadChoice::keeps(const pfx_thread& thread, std::string_view process_name, bool is_named) {
  const bool kept =
      (is_named || !names_some_) && !has(selection_.excluded_pids, thread.header.pid) &&
      (globs_.empty() || has_wanted_name(name_of(thread)) || has_wanted_name(process_name));
  kept_any_ |= kept;
  if (!kept_any_ && other_processes_.size() < most_examples) {
    other_processes_.insert(fmt::format("{} ({})", process_name, thread.header.pid));
  }
  return kept;
}

void ThreadChoice::explain_if_empty() const {
  if (kept_any_ || !narrows()) return;
  const std::set<std::string>& others =
      selection_.selects_cgroups() ? other_containers_ : other_processes_;
  notify("no recorded thread is among those chosen" +
         (others.empty() ? "" : "; there are " + list_candidates({others.begin(), others.end()})));
}

void ThreadSelector::on_records(Bytes records) {
  for_each_record(records,
                  [this](const pfx_header& header, Bytes record) { on_record(header, record); });
}

void ThreadSelector::on_record(const pfx_header& header, Bytes record) {
  if (header.type == PFX_RECORD_CONTAINER) {
    const ContainerRecord container = read_container(record);
    if (choice_.names_container(container)) named_cgroups_.insert(container.cgroup_id);
  }
  if (!store::belongs_to_thread(header)) return next_.on_records(record);
  switch (header.type) {
    case PFX_RECORD_THREAD:
    case PFX_RECORD_EXEC:
      return on_thread(load<pfx_thread>(record));
    case PFX_RECORD_EXIT:
      return on_exit(load<pfx_exit>(record));
    case PFX_RECORD_IDENTITY:
    case PFX_RECORD_COMMAND:
    case PFX_RECORD_CPU_TIME:
      return on_process_fact(header, record);
    default:
      if (passes(header)) next_.on_records(record);
  }
}

void ThreadSelector::on_process_fact(const pfx_header& header, Bytes record) {
  KnownProcess& process = processes_[header.pid];
  if (process.introduced) return next_.on_records(record);
  // A new identity means a new program, of which the earlier facts are untrue.
  if (header.type == PFX_RECORD_IDENTITY) process.held.clear();
  if (process.held.size() > most_held_bytes) return;
  process.held.insert(process.held.end(), record.begin(), record.end());
}

void ThreadSelector::on_thread(const pfx_thread& record) {
  const pfx_header& header = record.header;
  const bool is_exec = header.type == PFX_RECORD_EXEC;
  KnownProcess& process = processes_[header.pid];
  if (is_exec && record.related_tid != header.tid && process.tids.erase(record.related_tid) != 0) {
    const KnownThread execing = threads_[record.related_tid];
    threads_.erase(record.related_tid);
    threads_[header.tid] = execing;
    threads_[header.tid].followed |= choice_.names_thread(record.related_tid);
  }
  KnownThread& thread = threads_[header.tid];
  if (!is_exec && header.flags & PFX_THREAD_FORKED) {
    thread = {};
    const auto parent = threads_.find(record.related_tid);
    const auto parent_process = processes_.find(record.related_pid);
    const bool inherits = choice_.follows();
    thread.followed = inherits && parent != threads_.end() && parent->second.followed;
    if (header.tid == header.pid) {
      process.named =
          inherits && parent_process != processes_.end() && parent_process->second.named;
    }
  }
  if (is_exec) {
    thread.exec_sequence = header.sequence;
    thread.chosen_before_exec = thread.chosen;
  }
  thread.record = record;
  thread.followed |= choice_.names_thread(header.tid);
  process.tids.insert(header.tid);
  if (thread.introduced) send(record, static_cast<pfx_record_type>(header.type));

  const bool renames = header.tid == header.pid && process.name != name_of(record);
  if (renames) process.name = name_of(record);
  const bool gets_named = !process.named && choice_.names_process(record, process.name);
  process.named |= gets_named;
  if (!renames && !gets_named) return reconsider(thread, process);
  for (const uint32_t tid : process.tids) reconsider(threads_[tid], process);
}

void ThreadSelector::reconsider(KnownThread& thread, KnownProcess& process) {
  const bool is_named =
      process.named || thread.followed || named_cgroups_.contains(thread.record.cgroup_id);
  thread.chosen = choice_.keeps(thread.record, process.name, is_named);
  if (!thread.chosen || std::exchange(thread.introduced, true)) return;
  process.introduced = true;
  next_.on_records(std::exchange(process.held, {}));
  pfx_thread record = thread.record;
  if (record.header.type == PFX_RECORD_EXEC) record.header.flags = 0;
  send(record, PFX_RECORD_THREAD);
}

void ThreadSelector::send(const pfx_thread& record, pfx_record_type type) {
  std::vector<std::byte> bytes;
  append_record(bytes, type, record);
  next_.on_records(bytes);
}

void ThreadSelector::on_exit(pfx_exit record) {
  pfx_header& header = record.header;
  const auto ended = threads_.extract(header.tid);
  if (ended && ended.mapped().introduced) {
    if (!ended.mapped().chosen) header.flags |= PFX_EXIT_DETACHED;
    std::vector<std::byte> bytes;
    append_record(bytes, PFX_RECORD_EXIT, record);
    next_.on_records(bytes);
  }
  const auto process = processes_.find(header.pid);
  if (process == processes_.end()) return;
  process->second.tids.erase(header.tid);
  if (!process->second.tids.empty() && !(header.flags & PFX_EXIT_LAST_THREAD)) return;
  for (const uint32_t tid : process->second.tids) threads_.erase(tid);
  processes_.erase(process);
}

bool ThreadSelector::passes(const pfx_header& header) {
  if (!threads_.contains(header.tid)) {
    // A sweep may report a thread that has just ended. Otherwise its THREAD record was lost.
    if (header.type != PFX_RECORD_CALL) return false;
    pfx_thread unknown{.header = header, .inner_pid = header.pid, .inner_tid = header.tid};
    unknown.header.type = PFX_RECORD_THREAD;
    unknown.header.flags = 0;
    on_thread(unknown);
  }
  const KnownThread& thread = threads_[header.tid];
  const bool is_call = header.type <= PFX_RECORD_REJECTED && !(header.flags & PFX_CALL_URING);
  return is_call && header.sequence == thread.exec_sequence ? thread.chosen_before_exec
                                                            : thread.chosen;
}

}  // namespace pfx
