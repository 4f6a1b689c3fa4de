#include "pfx/reports/time_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "pfx/base/error.hpp"
#include "pfx/base/words.hpp"
#include "pfx/formats/command_line.hpp"
#include "pfx/reports/final_report.hpp"
#include "pfx/reports/hot_code.hpp"
#include "pfx/summary/model.hpp"
#include "pfx/summary/table.hpp"

namespace pfx {
namespace {

// So many of each fit on a screen.
constexpr size_t usual_shares = 8, usual_background_shares = 3, usual_threads = 5, usual_stalls = 3;
constexpr size_t most_places = 3, shares_with_places = 3;
constexpr size_t heading_command_width = 60;
// A file or peer with less of the time than this goes with the others of its call.
constexpr uint64_t least_subject_percent = 2;

// The rows of one line: of one program, and one kind or subject.
struct TimeShare {
  const TimeRow* largest = nullptr;
  uint64_t ns = 0;
  uint64_t asleep_ns = 0;
  uint64_t count = 0;
  bool is_sampled = false;
  std::set<std::string_view> subjects;
  std::vector<SceneTime> scenes;
};

std::string plural(uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string percent_text(uint64_t ns, uint64_t of_ns) {
  return fmt::format("{:.0f}%", 100.0 * static_cast<double>(ns) / static_cast<double>(of_ns ?: 1));
}

std::string program_text(const TimedThread& thread) {
  return printable(thread.process_name) + node_suffix(thread.node);
}

std::string thread_text(const TimedThread& thread) {
  return fmt::format("{} ({}){}", thread.tid != 0 ? std::to_string(thread.tid) : "many",
                     printable(thread.comm), node_suffix(thread.node));
}

std::vector<TimeShare> shares_of(std::span<const TimeRow> rows, uint64_t total_ns) {
  using Key =
      std::tuple<const FleetNode*, std::string_view, TimeKind, std::string_view, std::string_view>;
  const auto key_of = [](const TimeRow& row, bool by_subject) {
    const Scene& scene = *row.scene;
    const bool has_subject = row.kind == TimeKind::call || row.kind == TimeKind::fault;
    const std::string_view subject = has_subject && by_subject ? scene.subject : std::string_view();
    std::string_view name = scene.reading.interpreter_lock;
    if (name.empty()) name = scene.name;
    if (row.kind != TimeKind::call || !subject.empty()) name = {};
    return Key(row.thread->node, row.thread->process_name, row.kind, subject, name);
  };
  std::map<Key, uint64_t> subject_ns;
  for (const TimeRow& row : rows) subject_ns[key_of(row, true)] += row.ns;

  std::vector<TimeShare> shares;
  std::map<Key, size_t> places;
  for (const TimeRow& row : rows) {
    const bool is_large = subject_ns[key_of(row, true)] >= total_ns / 100 * least_subject_percent;
    const auto [place, is_new] = places.try_emplace(key_of(row, is_large), shares.size());
    TimeShare& share = is_new ? shares.emplace_back(TimeShare{&row}) : shares[place->second];
    share.ns += row.ns;
    share.asleep_ns += row.asleep_ns;
    share.count += row.count;
    share.is_sampled |= row.is_sampled;
    share.subjects.insert(row.scene->subject);
    share.scenes.push_back({row.scene, row.ns});
  }
  std::ranges::stable_sort(shares, std::greater{}, &TimeShare::ns);
  return shares;
}

// Empty if it has none.
std::string subject_of(const TimeShare& share) {
  if (share.subjects.size() > 1) {
    const size_t count = share.subjects.size() - share.subjects.count("");
    return share.is_sampled ? fmt::format("{}+ files", count) : plural(count, "file");
  }
  const Scene& scene = *share.largest->scene;
  return (scene.protocol.empty() ? "" : scene.protocol + ' ') + printable(scene.subject);
}

std::string call_text(const TimeShare& share) {
  const Scene& scene = *share.largest->scene;
  const std::string subject = subject_of(share);
  if (!scene.reading.interpreter_lock.empty())
    return fmt::format("waiting for {}", scene.reading.interpreter_lock);
  if (subject.empty()) return "in " + scene.name;
  if (share.subjects.size() == 1 && share.asleep_ns > share.ns / 2) return "waiting for " + subject;
  const bool is_one_call = std::ranges::all_of(
      share.scenes, [&](const SceneTime& each) { return each.scene->name == scene.name; });
  return fmt::format("in {} on {}", is_one_call ? scene.name : "calls", subject);
}

std::string what_of(const TimeShare& share) {
  const TimeRow& row = *share.largest;
  switch (row.kind) {
    case TimeKind::cpu:
      return "on a CPU";
    case TimeKind::runq:
      return "waiting for a CPU";
    case TimeKind::limit:
      return fmt::format("waiting for a CPU: throttled by its cgroup's limit of {} CPUs",
                         row.thread->limit_millicpus / 1000.0);
    case TimeKind::fault: {
      const std::string subject = subject_of(share);
      return "page faults" + (subject.empty() ? "" : " on " + subject) +
             (share.count != 0 ? fmt::format(" ({})", share.count) : "");
    }
    case TimeKind::call:
      return call_text(share);
    case TimeKind::stopped:
      break;
  }
  return "stopped";
}

class TimeText {
 public:
  TimeText(const TimeAnswer& answer, const FrameTable& frames, std::optional<size_t> limit)
      : answer_(answer), frames_(frames), limit_(limit) {
    for (const TimedThread& thread : answer.threads) programs_.insert(program_text(thread));
  }

  std::vector<std::string> lines() {
    if (answer_.rows.empty()) return {"No thread was traced for any time."};
    add_heading();
    add_shares(Standing::work, usual_shares);
    add_shares(Standing::background, usual_background_shares);
    add_idle();
    add_stalls();
    add_threads();
    add_coarseness();
    return std::move(lines_);
  }

 private:
  std::span<const TimeRow> rows_that(Standing standing) const {
    return {std::ranges::lower_bound(answer_.rows, standing, {}, &TimeRow::standing),
            std::ranges::upper_bound(answer_.rows, standing, {}, &TimeRow::standing)};
  }
  static uint64_t time_of(std::span<const TimeRow> rows) {
    uint64_t ns = 0;
    for (const TimeRow& row : rows) ns += row.ns;
    return ns;
  }
  void add_table(const TextRows& table, size_t numbers) {
    for (const std::string& line : aligned(table, numbers)) lines_.push_back("  " + line);
  }

  void add_heading() {
    const TimeTotals& totals = answer_.totals;
    const TimedThread& first = answer_.threads.front();
    std::string what = brief_command(first.command_line, heading_command_width);
    if (what.empty() || first.node) what = program_text(first);
    if (programs_.size() > 1) what += " and " + plural(programs_.size() - 1, "other program");
    if (totals.threads > 1) what += ", in " + plural(totals.threads, "thread");
    lines_.push_back(fmt::format("{} of {}", brief_duration(totals.to_ns - totals.from_ns), what));
  }

  void add_shares(Standing standing, size_t usual) {
    const std::span<const TimeRow> rows = rows_that(standing);
    const uint64_t total_ns = time_of(rows);
    const bool is_work = standing == Standing::work;
    if (!is_work && !limit_ && total_ns <= time_of(rows_that(Standing::work)) / 20) return;
    if (!is_work && !rows.empty())
      lines_.emplace_back("Meanwhile, waiting for those or in the background:");
    TextRows table;
    uint64_t rest_ns = total_ns;
    size_t shown = 0;
    const std::vector<TimeShare> shares = shares_of(rows, total_ns);
    for (const TimeShare& share : shares) {
      if (shown >= limit_.value_or(usual) || (!limit_ && share.ns < total_ns / 100)) break;
      std::vector<std::string> cells{brief_duration(share.ns),
                                     is_work ? percent_text(share.ns, total_ns) : ""};
      if (programs_.size() > 1) cells.push_back(program_text(*share.largest->thread));
      cells.push_back(what_of(share));
      const bool is_prominent = limit_ || (is_work && shown < shares_with_places);
      add_places(table, std::move(cells), share, is_prominent ? most_places : 1);
      rest_ns -= share.ns;
      shown++;
    }
    if (rest_ns >= total_ns / 100 && shown < shares.size()) {
      table.push_back({brief_duration(rest_ns), is_work ? percent_text(rest_ns, total_ns) : ""});
      if (programs_.size() > 1) table.back().emplace_back();
      table.back().push_back(fmt::format("({} more)", shares.size() - shown));
    }
    add_table(table, 2);
  }

  // A place that has not nearly all of the share comes with its part of it.
  void add_places(TextRows& table, std::vector<std::string> cells, const TimeShare& share,
                  size_t most) const {
    std::vector<HotCode> places =
        hot_code(share.scenes, frames_, share.largest->kind == TimeKind::cpu);
    places.resize(std::clamp<size_t>(places.size(), 1, most));
    for (const HotCode& place : places) {
      const bool is_part = place.ns != 0 && place.ns < share.ns / 10 * 9;
      table.push_back(cells);
      table.back().push_back(is_part ? percent_text(place.ns, share.ns) + " in " + place.text
                                     : place.text);
      cells.assign(cells.size(), {});
    }
  }

  void add_idle() {
    const std::span<const TimeRow> rows = rows_that(Standing::idle);
    if (rows.empty()) return;
    std::set<const TimedThread*> threads;
    std::vector<std::string_view> reasons;
    for (const TimeRow& row : rows) {
      threads.insert(row.thread);
      if (!std::ranges::count(reasons, name_of(row.idleness)))
        reasons.push_back(name_of(row.idleness));
    }
    std::string why = join(reasons, ", ");
    std::ranges::replace(why, '_', ' ');
    lines_.push_back(fmt::format("Idle: {} in {} ({})", brief_duration(time_of(rows)),
                                 plural(threads.size(), "thread"), why));
  }

  void add_stalls() {
    TextRows table;
    for (const Stall& stall : answer_.stalls) {
      if (table.size() >= limit_.value_or(usual_stalls)) break;
      const std::vector<HotCode> places = hot_code(stall.scenes, frames_, true);
      table.push_back({brief_duration(stall.ns), thread_text(*stall.thread),
                       places.empty() ? "(no sample of its code)" : places.front().text});
    }
    if (table.empty()) return;
    lines_.insert(lines_.end(), {"", "Longest stretches without a call:"});
    add_table(table, 1);
  }

  void add_threads() {
    if (answer_.totals.threads < 2) return;
    enum Column : uint8_t { cpu, runq, faults, calls, idle, columns };
    constexpr Column column_of[time_kinds] = {cpu, runq, runq, faults, calls, idle};
    std::vector<std::array<uint64_t, columns>> parts(answer_.threads.size());
    for (const TimeRow& row : answer_.rows) {
      const Column column =
          row.standing == Standing::idle ? idle : column_of[static_cast<size_t>(row.kind)];
      parts[row.thread->index][column] += row.ns;
    }
    std::vector<std::pair<uint64_t, uint32_t>> order;
    for (const TimedThread& thread : answer_.threads) order.emplace_back(0, thread.index);
    for (const TimeRow& row : rows_that(Standing::work)) order[row.thread->index].first += row.ns;
    std::ranges::stable_sort(order, std::greater{}, &decltype(order)::value_type::first);
    order.resize(std::min(order.size(), limit_.value_or(usual_threads)));

    TextRows table{{"TIME", "CPU", "RUNQ", "FAULTS", "CALLS", "IDLE", "THREAD"}};
    for (const auto& [work_ns, index] : order) {
      const TimedThread& thread = answer_.threads[index];
      std::vector<std::string>& cells = table.emplace_back(1, brief_duration(thread.ns));
      for (const uint64_t ns : parts[index]) cells.push_back(percent_text(ns, thread.ns));
      cells.push_back(thread_text(thread));
    }
    lines_.emplace_back();
    add_table(table, 1 + columns);
    if (const size_t rest = answer_.threads.size() - order.size())
      lines_.push_back(fmt::format("  and {} more", rest));
  }

  void add_coarseness() {
    const TimeTotals& totals = answer_.totals;
    std::string text =
        fmt::format("Code was sampled every {} on a CPU ({})", brief_duration(PFX_SAMPLE_PERIOD_NS),
                    plural(totals.samples, "sample"));
    if (totals.longest_step_ns != 0)
      text += fmt::format("; calls and faults under {} were sampled too",
                          brief_duration(totals.longest_step_ns));
    lines_.insert(lines_.end(), {"", text + "."});
  }

  const TimeAnswer& answer_;
  const FrameTable& frames_;
  std::optional<size_t> limit_;
  std::set<std::string> programs_;
  std::vector<std::string> lines_;
};

}  // namespace

std::vector<std::string> time_lines(const TimeAnswer& answer, const FrameTable& frames,
                                    std::optional<size_t> limit) {
  return TimeText(answer, frames, limit).lines();
}

}  // namespace pfx
