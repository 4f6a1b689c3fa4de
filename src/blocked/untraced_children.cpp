#include "pfx/blocked/untraced_children.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "pfx/base/files.hpp"
#include "pfx/base/words.hpp"
#include "pfx/blocked/tasks.hpp"
#include "pfx/records/children.h"

namespace pfx {
namespace {

constexpr size_t most_examined_children = 10'000;

// "gunicorn: worker" is named like "gunicorn: master".
std::string family_name(const Party& party) {
  return party.comm.substr(0, party.comm.find_first_of(": "));
}

UntracedChildren sorted_out(const Party& parent, std::vector<Party> children) {
  std::map<std::string, size_t> bearers{{family_name(parent), 1}};
  for (const Party& child : children) ++bearers[family_name(child)];
  const auto others =
      std::stable_partition(children.begin(), children.end(),
                            [&](const Party& child) { return bearers[family_name(child)] > 1; });
  const auto count = static_cast<uint32_t>(children.size());
  const auto workers = static_cast<uint32_t>(others - children.begin());
  children.resize(std::min(children.size(), Waiter::most_listed));
  return {parent.pid, count, workers, std::move(children)};
}

void append_children(std::vector<std::byte>& stream, const UntracedChildren& children,
                     uint64_t time_ns) {
  std::vector<pfx_party> parties;
  for (const Party& child : children.listed) {
    pfx_party& wire = parties.emplace_back(pfx_party{child.pid, child.tid});
    child.comm.copy(wire.comm, sizeof wire.comm);
  }
  const pfx_header header{
      .pid = children.parent_pid, .tid = children.parent_pid, .time_ns = time_ns};
  append_record(stream, PFX_RECORD_CHILDREN, pfx_children{header, children.count, children.workers},
                std::as_bytes(std::span(parties)));
}

}  // namespace

UntracedChildren read_children(Bytes record) {
  const auto wire = load<pfx_children>(record);
  UntracedChildren children{wire.header.pid, wire.count, wire.workers};
  for (Bytes rest = bytes_after(record, sizeof wire); rest.size() >= sizeof(pfx_party);
       rest = rest.subspan(sizeof(pfx_party))) {
    const auto party = load<pfx_party>(rest);
    children.listed.push_back({party.pid, party.tid, std::string(until_nul(bytes_of(party.comm)))});
  }
  return children;
}

std::vector<Party> ChildFinder::children_of(const Process& process) const {
  std::vector<Party> children;
  for (const Thread* thread : threads_.threads_of(process)) {
    const std::string list =
        read_file(fmt::format("/proc/{}/task/{}/children", process.pid, thread->tid)).value_or("");
    for (const std::string_view word : split(list, " ")) {
      if (children.size() == most_examined_children) return children;
      const uint32_t pid = to_number<uint32_t>(word).value_or(0);
      if (threads_.find_process(pid) || pid == static_cast<uint32_t>(getpid())) continue;
      const std::optional<TaskStatus> status = read_status(pid);
      if (status && !status->is_dead()) children.push_back(status->party);
    }
  }
  return children;
}

void ChildFinder::add_facts(const pfx_header& header, Bytes /*record*/,
                            std::vector<std::byte>& added) {
  if (header.type != PFX_RECORD_END || !proc_is_own()) return;
  for (const uint32_t pid : threads_.pids()) {
    std::vector<Party> children = children_of(*threads_.find_process(pid));
    const std::optional<TaskStatus> parent = children.empty() ? std::nullopt : read_status(pid);
    if (parent)
      append_children(added, sorted_out(parent->party, std::move(children)), header.time_ns);
  }
}

}  // namespace pfx
