#include "pfx/top/sample.hpp"

#include <utility>

#include "pfx/base/error.hpp"

namespace pfx {
namespace {

// The rows of every grouping, while a sample is put together.
class Rows {
 public:
  // The rows that a thread's calls belong to, the thread's own first.
  std::vector<TopRow*> of_thread(const GroupKey& key) {
    const uint32_t tid = key.tid.value_or(0);
    const uint32_t pid = key.pid.value_or(0);
    TopRow& thread = row(SummaryBy::thread, tid, "");
    thread.name = printable(key.comm.value_or(""));
    TopRow& process = row(SummaryBy::process, pid, "");
    if (tid == pid || process.name.empty()) process.name = thread.name;
    const std::string container = key.container ? printable(*key.container) : "(none)";
    return {&thread, &process, &row(SummaryBy::container, 0, container), &everything_};
  }

  TopRow& of_syscall(const std::string& name) { return row(SummaryBy::syscall, 0, name); }

  void move_into(TopSample& sample) {
    sample.everything = std::move(everything_);
    for (auto& [key, row] : rows_) sample.rows[std::get<SummaryBy>(key)].push_back(std::move(row));
  }

 private:
  TopRow& row(SummaryBy by, uint32_t id, const std::string& name) {
    return rows_.try_emplace({by, id, name}, TopRow{id, name}).first->second;
  }

  std::map<std::tuple<SummaryBy, uint32_t, std::string>, TopRow> rows_;
  TopRow everything_;
};

std::string syscall_label(const std::string& name, Abi abi, Abi host) {
  return abi == host ? name : name + " (" + std::string(abi_name(abi)) + ")";
}

}  // namespace

TopSample TopSampler::sample(const Summary& summary) {
  TopSample sample;
  sample.span_ns = summary.elapsed_ns - std::exchange(elapsed_ns_, summary.elapsed_ns);
  sample.elapsed_ns = summary.elapsed_ns;
  sample.uncounted_calls = summary.uncounted_calls;

  Rows rows;
  for (const SummaryGroup& group : summary.groups) {
    const std::vector<TopRow*> holders = rows.of_thread(group.key);
    holders.front()->total_calls += group.total.calls;
    SyscallTotals& earlier = earlier_[group.serial];
    for (const SummaryLine& line : group.lines) {
      CallStats& before = earlier[line.position];
      if (line.stats.calls == before.calls) continue;
      const CallStats recent = line.stats.since(before);
      before = line.stats;
      const std::string name = syscall_label(line.name, line.abi, summary.host);
      calls_by_name_[name] += recent.calls;
      rows.of_syscall(name).recent.merge(recent);
      for (TopRow* holder : holders) {
        holder->recent.merge(recent);
        holder->recent_by_name[name] += recent.calls;
      }
    }
    if (group.ended) earlier_.erase(group.serial);
  }

  for (const BlockedCall& call : summary.blocked) {
    std::vector<TopRow*> holders = rows.of_thread({call.tid, call.pid, call.comm, call.container});
    holders.push_back(&rows.of_syscall(syscall_label(call.name, call.abi, summary.host)));
    for (TopRow* holder : holders) {
      if (holder->waiting_threads++ == 0) holder->longest_wait = call;
    }
  }

  for (const auto& [name, calls] : calls_by_name_) rows.of_syscall(name).total_calls = calls;
  rows.move_into(sample);
  for (const auto& [name, calls] : calls_by_name_) sample.everything.total_calls += calls;
  return sample;
}

}  // namespace pfx
