// --report time: where each thread's wall time went.
#include <fmt/core.h>

#include "pfx/base/error.hpp"
#include "pfx/formats/json/process_fields.hpp"
#include "pfx/formats/json/stack.hpp"
#include "pfx/reports/final_report.hpp"
#include "pfx/reports/time_text.hpp"
#include "pfx/summary/table.hpp"

namespace pfx {
namespace {

std::string_view json_name(TimeKind kind) {
  constexpr std::string_view names[time_kinds] = {"cpu",   "runq", "runq",
                                                  "fault", "call", "stopped"};
  return names[static_cast<size_t>(kind)];
}

std::string_view flame_name(TimeKind kind) {
  constexpr std::string_view names[time_kinds] = {"[cpu]",   "[runq]", "[runq: CPU limit]",
                                                  "[fault]", "",       "[stopped]"};
  return names[static_cast<size_t>(kind)];
}

class TimeReport final : public FinalReport {
 public:
  TimeReport(const ReportTools& tools, const FinalReportConfig& config, CaptureNeeds::Calls needed)
      : FinalReport(tools, config, std::move(needed)),
        frames_(tools.frames),
        stacks_(frames_),
        ledger_(frames_) {}

  void on_start(const TraceContext& context) override {
    FinalReport::on_start(context);
    ledger_.start(context);
  }
  void on_thread(const Thread& thread, const Thread* /*parent*/, uint64_t time_ns) override {
    ledger_.add_thread(thread, time_ns);
  }
  void on_exec(const Exec& exec) override { ledger_.note_exec(*exec.thread); }
  void on_thread_end(const ThreadEnd& end) override {
    ledger_.end_thread(*end.thread, end.time_ns);
  }
  void on_other_record(const pfx_header& header, Bytes record) override {
    if (const std::optional<Span> span = Span::of(header, record, context())) ledger_.add(*span);
  }

 private:
  bool is_folded() const { return config().common.format == Format::folded; }

  void write_answer(uint64_t end_ns) override {
    ledger_.finish(end_ns);
    TimeAnswer answer{ledger_.threads(), ledger_.take_rows(), ledger_.take_stalls(),
                      ledger_.totals()};
    rank_rows(answer.rows, answer.threads);
    note_gaps(answer.totals);
    if (is_json()) return write_json(answer);
    if (is_folded()) return write_flames(answer);
    for (const std::string& line : time_lines(answer, frames_, config().row_limit))
      write_line(line);
  }

  // Flame-graph tools would take the line for a stack.
  void write_gap(const std::string& reason) override {
    is_folded() ? notify("the flame graph is incomplete: " + reason)
                : FinalReport::write_gap(reason);
  }

  void note_gaps(const TimeTotals& totals) {
    if (totals.lost_spans != 0) {
      note_gap(fmt::format("{} samples were lost, so some time has no code; raise --buffer-size",
                           totals.lost_spans));
    }
    if (totals.unaccounted_ns != 0) {
      note_gap(fmt::format("the trace does not tell what threads did for {} of their time",
                           brief_duration(totals.unaccounted_ns)));
    }
    if (totals.merged_threads) note_gap("there were too many threads, so later ones go by name");
    if (totals.merged_rows) note_gap("there were too many stacks, so some time has no code");
  }

  JsonWriter& begin_of_thread(std::string_view type, const TimedThread& thread) {
    JsonWriter& json = begin_json(type);
    json.key("pid").number(thread.pid);
    json.key("tid").number(thread.tid);
    json.text_field("comm", thread.comm);
    if (const auto found = context().containers.find(thread.cgroup_id);
        found != context().containers.end()) {
      json.text_field("container", found->second.name);
      write_pod(json, found->second.member);
    }
    if (thread.node != nullptr) json.text_field("node", thread.node->name);
    return json;
  }

  void end_with_stack(JsonWriter& json, std::string_view stack) {
    stack.empty() ? json.key("stack").raw("[]") : stacks_.write(json, stack);
    end_json();
  }

  void write_row(const TimeRow& row) {
    JsonWriter& json = begin_of_thread("time", *row.thread);
    const Scene& scene = *row.scene;
    json.key("kind").name(json_name(row.kind));
    json.key("ns").number(row.ns);
    if (row.kind == TimeKind::call) json.text_field("name", scene.name);
    if (row.kind == TimeKind::call || row.kind == TimeKind::fault) {
      if (!scene.subject.empty()) json.text_field("subject", scene.subject);
      json.key("asleep_ns").number(row.asleep_ns);
      if (row.kind == TimeKind::fault || !row.is_sampled) json.key("count").number(row.count);
    }
    if (row.kind == TimeKind::limit) {
      json.key("throttled").raw("true");
      json.key("cpu_limit").raw(fmt::format("{}", row.thread->limit_millicpus / 1000.0));
    }
    if (row.is_sampled) json.key("sampled").raw("true");
    if (row.standing == Standing::background) json.key("background").raw("true");
    if (row.standing == Standing::idle) json.key("idle").name(name_of(row.idleness));
    end_with_stack(json, scene.stack);
  }

  void write_json(const TimeAnswer& answer) {
    const auto first = [&](const auto& all) {
      return std::span(all).first(std::min(all.size(), most_rows()));
    };
    for (const TimeRow& row : first(answer.rows)) write_row(row);
    for (const Stall& stall : first(answer.stalls)) {
      JsonWriter& json = begin_of_thread("stall", *stall.thread);
      json.time_fields(stall.began_ns + context().clock_at(stall.began_ns).realtime_offset_ns);
      json.key("duration_ns").number(stall.ns);
      end_with_stack(json,
                     stall.scenes.empty() ? std::string_view() : stall.scenes[0].scene->stack);
    }
    JsonWriter& json = begin_json("sampling");
    json.key("elapsed_ns").number(answer.totals.to_ns - answer.totals.from_ns);
    json.key("period_ns").number(PFX_SAMPLE_PERIOD_NS);
    json.key("samples").number(answer.totals.samples);
    json.key("step_ns").number(answer.totals.longest_step_ns);
    end_json();
  }

  void write_flames(const TimeAnswer& answer) {
    std::map<std::string, uint64_t> lines;
    for (const TimeRow& row : answer.rows) {
      const Scene& scene = *row.scene;
      const bool has_subject = row.kind == TimeKind::call || row.kind == TimeKind::fault;
      lines[frames_.flame_line(row.thread->comm, scene.stack,
                               {scene.name, flame_name(row.kind),
                                has_subject ? scene.subject : std::string_view()})] += row.ns;
    }
    for (const auto& [line, ns] : lines) write_line(fmt::format("{} {}", line, ns));
  }

  const FrameTable& frames_;
  StackWriter stacks_;
  TimeLedger ledger_;
};

}  // namespace

// Its row in the table of reports asks for the samples.
ReportRecipe time_report(const FinalReportConfig& config) {
  // Only a look at a select while it blocks tells what it watches, should it time out.
  return final_report_recipe<TimeReport>(config,
                                         {.blocked_calls = true,
                                          .container_names = config.common.format == Format::json,
                                          .command_lines = true});
}

}  // namespace pfx
