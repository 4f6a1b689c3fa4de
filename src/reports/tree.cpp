// --report tree: who ran what, for how long, and how it ended.
#include <fmt/core.h>
#include <sys/wait.h>

#include "pfx/events/process_start.hpp"
#include "pfx/formats/json/process_fields.hpp"
#include "pfx/reports/final_report.hpp"
#include "pfx/reports/process_tree.hpp"

namespace pfx {
namespace {

class TreeReport final : public FinalReport {
 public:
  using FinalReport::FinalReport;

  void on_thread(const Thread& thread, const Thread* parent, uint64_t time_ns) override {
    tree_.add(thread, parent, process_start_ns(thread, parent, time_ns, context()));
    if (!parent && was_launched(thread, context())) tree_.hide_parent(thread);
  }
  void on_thread_end(const ThreadEnd& end) override { tree_.end(end); }

 private:
  void write_answer(uint64_t end_ns) override;
  void write_node(const ProcessNode& node);

  ProcessTree tree_;
};

void TreeReport::write_answer(uint64_t end_ns) {
  tree_.finish(context(), end_ns);
  if (tree_.dropped() != 0) {
    note_gap(
        fmt::format("the {} quickest processes were left out, to bound memory", tree_.dropped()));
  }
  if (is_json()) {
    for (const ProcessNode* node : tree_.nodes()) write_node(*node);
  } else {
    for (const std::string& line : draw_tree(tree_, most_rows())) write_line(line);
  }
}

void TreeReport::write_node(const ProcessNode& node) {
  JsonWriter& json = begin_json("process_node");
  json.key("pid").number(node.pid);
  const uint32_t ppid = node.ppid.value_or(0);
  ppid != 0 ? json.key("ppid").number(ppid) : json.key("ppid").raw("null");
  json.text_field("comm", node.comm);
  if (node.machine != nullptr) json.text_field("node", node.machine->name);
  write_argv(json, node.command_line, node.command_is_cut);
  json.time_fields(node.start_ns + context().clock_at(node.start_ns).realtime_offset_ns);
  json.key("wall_ns").number(node.wall_ns());
  node.cpu_ns ? json.key("cpu_ns").number(*node.cpu_ns) : json.key("cpu_ns").raw("null");
  if (!node.status) {
    json.key("running").raw("true");
  } else if (const int status = *node.status; WIFSIGNALED(status)) {
    json.key("signal").name(signal_name(WTERMSIG(status)));
    json.key("core_dumped").raw(WCOREDUMP(status) ? "true" : "false");
  } else {
    json.key("status").number(WEXITSTATUS(status));
  }
  if (node.is_on_slowest_chain) json.key("slowest_chain").raw("true");
  end_json();
}

}  // namespace

// Forks, execs and exits are always sent, so it needs no call at all.
ReportRecipe tree_report(const FinalReportConfig& config) {
  return final_report_recipe<TreeReport>(config, {.command_lines = true, .cpu_times = true});
}

}  // namespace pfx
