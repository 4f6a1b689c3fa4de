#include "pfx/top/view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "pfx/summary/table.hpp"

namespace pfx {
namespace {

template <typename T>
struct Choice {
  T value;
  std::string_view name;
};

constexpr std::array<Choice<SummaryBy>, 6> groupings{{{SummaryBy::thread, "thread"},
                                                      {SummaryBy::process, "process"},
                                                      {SummaryBy::container, "container"},
                                                      {SummaryBy::file, "file"},
                                                      {SummaryBy::peer, "peer"},
                                                      {SummaryBy::syscall, "syscall"}}};

constexpr std::array<Choice<SummaryColumn>, 6> orders{{{SummaryColumn::calls, "calls"},
                                                       {SummaryColumn::errors, "errors"},
                                                       {SummaryColumn::total, "time"},
                                                       {SummaryColumn::mean, "mean"},
                                                       {SummaryColumn::p99, "p99"},
                                                       {SummaryColumn::name, "name"}}};

// The choice that comes `steps` after `value`, round and round.
template <typename T, size_t Count>
const Choice<T>& choice_after(const std::array<Choice<T>, Count>& choices, T value, size_t steps) {
  const size_t position = std::ranges::find(choices, value, &Choice<T>::value) - choices.begin();
  return choices[(position + steps) % Count];
}

enum class Field : uint8_t {
  id,
  name,
  calls,
  errors,
  time,
  mean,
  p99,
  read,
  written,
  total,
  busiest,
  waiting
};

struct Column {
  Field field;
  std::string_view heading;
  size_t width;
  bool is_text = false;
};

size_t width_of(const std::vector<Column>& columns) {
  size_t width = columns.size() - 1;
  for (const Column& column : columns) width += column.width;
  return width;
}

// A path needs all the room that it can get, so it comes last.
std::vector<Column> columns_with_bytes(SummaryBy by) {
  return {{Field::calls, "CALLS/s", 8},
          {Field::errors, "ERR/s", 7},
          {Field::read, "READ B/s", 10},
          {Field::written, "WRITE B/s", 10},
          {Field::time, "TIME%", 6},
          {Field::mean, "MEAN", 7},
          {Field::p99, "P99", 7},
          {Field::busiest, "BUSIEST", 12, true},
          {Field::name, by == SummaryBy::file ? "FILE" : "PEER", 32, true}};
}

std::vector<Column> columns_with_waits(SummaryBy by, size_t name_width) {
  std::vector<Column> columns;
  if (by == SummaryBy::thread || by == SummaryBy::process) {
    columns = {{Field::id, by == SummaryBy::thread ? "TID" : "PID", 7},
               {Field::name, "NAME", name_width, true}};
  } else {
    columns = {{Field::name, by == SummaryBy::syscall ? "SYSCALL" : "CONTAINER", 23, true}};
  }
  columns.insert(columns.end(), {{Field::calls, "CALLS/s", 8},
                                 {Field::errors, "ERR/s", 7},
                                 {Field::time, "TIME%", 6},
                                 {Field::mean, "MEAN", 7},
                                 {Field::p99, "P99", 7}});
  if (by == SummaryBy::thread || by == SummaryBy::syscall) {
    columns.push_back({Field::total, "TOTAL", 11});
  }
  if (by == SummaryBy::syscall) {
    columns.push_back({Field::waiting, "WAITING", 7});
  } else {
    columns.push_back({Field::busiest, "BUSIEST", 16, true});
    columns.push_back({Field::waiting, "WAITING IN", 23, true});
  }
  return columns;
}

std::vector<Column> columns_for(SummaryBy by, size_t name_width, size_t screen_width) {
  std::vector<Column> columns =
      SummaryKeys(by).counts_bytes() ? columns_with_bytes(by) : columns_with_waits(by, name_width);
  for (const Field spare : {Field::total, Field::busiest, Field::time, Field::mean, Field::p99}) {
    if (width_of(columns) <= screen_width) break;
    std::erase_if(columns, [spare](const Column& column) { return column.field == spare; });
  }
  // The last column takes what is left, and a cut is marked.
  const size_t others = width_of(columns) - columns.back().width;
  if (columns.back().is_text && screen_width > others) columns.back().width = screen_width - others;
  return columns;
}

std::string rate(uint64_t count, uint64_t span_ns) {
  if (count == 0 || span_ns == 0) return "0";
  const double per_second = static_cast<double>(count) * 1e9 / static_cast<double>(span_ns);
  return fmt::format("{:.{}f}", per_second, per_second < 9.95 ? 1 : 0);
}

std::string wait_text(const TopRow& row) {
  if (!row.longest_wait) return "";
  const BlockedCall& call = *row.longest_wait;
  const std::string others =
      row.waiting_threads > 1 ? fmt::format(" +{}", row.waiting_threads - 1) : "";
  return fmt::format("{} {}{}{}", call.name, call.entry_seen ? "" : ">",
                     brief_duration(call.waited_ns), others);
}

std::string cell(const Column& column, const TopRow& row, uint64_t span_ns) {
  const CallStats& recent = row.recent;
  switch (column.field) {
    case Field::id:
      return std::to_string(row.id);
    case Field::name:
      return row.name;
    case Field::calls:
      return rate(recent.calls, span_ns);
    case Field::errors:
      return rate(recent.errors, span_ns);
    case Field::time:
      return fmt::format("{:.1f}", 100 * static_cast<double>(recent.total_ns) /
                                       static_cast<double>(std::max<uint64_t>(span_ns, 1)));
    case Field::mean:
      return recent.timed_calls ? brief_duration(recent.mean_ns()) : "-";
    case Field::p99:
      return recent.timed_calls ? brief_duration(recent.percentile_ns(99)) : "-";
    case Field::read:
      return rate(recent.bytes_read, span_ns);
    case Field::written:
      return rate(recent.bytes_written, span_ns);
    case Field::total:
      return std::to_string(row.total_calls);
    case Field::busiest: {
      const auto busiest = std::ranges::max_element(row.time_by_name, {},
                                                    [](const auto& entry) { return entry.second; });
      return busiest == row.time_by_name.end() ? "" : busiest->first;
    }
    case Field::waiting:
      if (column.is_text) return wait_text(row);
      return row.waiting_threads ? std::to_string(row.waiting_threads) : "";
  }
  return "";
}

void append_cell(std::string& line, const Column& column, std::string text) {
  if (!column.is_text) {
    line += fmt::format("{:>{}} ", text, column.width);
    return;
  }
  if (text.size() > column.width) {
    // A path is known by its end.
    text = text.starts_with('/') ? '+' + text.substr(text.size() - column.width + 1)
                                 : text.substr(0, column.width - 1) + '+';
  }
  line += fmt::format("{:<{}} ", text, column.width);
}

}  // namespace

void TopView::show(TopSample sample) {
  if (!paused_) sample_ = std::move(sample);
}

void TopView::press(TopKey key) {
  const size_t step = key == TopKey::page_down || key == TopKey::page_up ? page_rows_ : 1;
  switch (key) {
    case TopKey::pause:
      paused_ = !paused_;
      return;
    case TopKey::line_down:
    case TopKey::page_down:
      first_row_ += step;
      return;
    case TopKey::line_up:
    case TopKey::page_up:
      first_row_ -= std::min(first_row_, step);
      return;
    case TopKey::next_grouping:
      do {
        by_ = choice_after(groupings, by_, 1).value;
      } while (SummaryKeys(by_).counts_bytes() && !has_files_);
      break;
    case TopKey::next_order:
      order_ = choice_after(orders, order_, 1).value;
      break;
    case TopKey::reverse_order:
      reversed_ = !reversed_;
      break;
    case TopKey::quit:
      break;
  }
  first_row_ = 0;
}

std::vector<const TopRow*> TopView::sorted_rows(SummaryBy by) {
  std::vector<const TopRow*> rows;
  for (const TopRow& row : sample_.rows[by]) rows.push_back(&row);
  const auto weight = [this](const TopRow* row) {
    return std::tuple(column_value(row->recent, order_), row->recent.calls, row->waiting_threads,
                      row->total_calls);
  };
  std::ranges::stable_sort(rows, [&](const TopRow* a, const TopRow* b) {
    return order_ == SummaryColumn::name ? a->name < b->name : weight(a) > weight(b);
  });
  if (reversed_) std::ranges::reverse(rows);
  return rows;
}

void TopView::add_pane(std::vector<ScreenLine>& lines, SummaryBy by, size_t first_row,
                       ScreenSize room) {
  const std::vector<const TopRow*> rows = sorted_rows(by);
  size_t name_width = PFX_COMM_BYTES - 1;
  for (const TopRow* row : rows)
    name_width = std::clamp(row->name.size(), name_width, longest_top_name);
  const std::vector<Column> columns = columns_for(by, name_width, room.width);
  const size_t end = lines.size() + room.height;
  std::string& headings = lines.emplace_back(ScreenLine{"", LineStyle::heading}).text;
  for (const Column& column : columns) append_cell(headings, column, std::string(column.heading));
  for (size_t i = first_row; i < rows.size() && lines.size() < end; ++i) {
    std::string& line = lines.emplace_back().text;
    for (const Column& column : columns) {
      append_cell(line, column, cell(column, *rows[i], sample_.span_ns));
    }
  }
  lines.resize(end);
}

std::string TopView::title() const {
  const TopRow& all = sample_.everything;
  const uint64_t seconds = sample_.elapsed_ns / 1'000'000'000;
  std::string text = fmt::format(
      "pfx-trace {}:{:02}:{:02}  {} calls/s  {} errors/s  {} waiting  {} calls", seconds / 3600,
      seconds / 60 % 60, seconds % 60, rate(all.recent.calls, sample_.span_ns),
      rate(all.recent.errors, sample_.span_ns), all.waiting_threads, all.total_calls);
  if (sample_.uncounted_calls) text += fmt::format("  {} lost", sample_.uncounted_calls);
  return text;
}

std::string TopView::status() const {
  return fmt::format("q quit  p {}  g group: {}  s sort: {}  r {}  j/k scroll",
                     paused_ ? "PAUSED" : "pause", choice_after(groupings, by_, 0).name,
                     choice_after(orders, order_, 0).name, reversed_ ? "REVERSED" : "reverse");
}

std::vector<ScreenLine> TopView::lines(ScreenSize size) {
  constexpr size_t least_for_two_panes = 10;
  std::vector<ScreenLine> lines{{title(), LineStyle::title}};
  const size_t body = size.height - std::min<size_t>(size.height, 2);
  const size_t rows = sample_.rows[by_].size();

  // The syscalls get a third of the screen, and whatever the groups leave.
  size_t upper = body;
  if (by_ != SummaryBy::syscall && body >= least_for_two_panes) {
    upper = std::min(body - body / 3, rows + 2);
  }
  page_rows_ = std::max<size_t>(upper, 2) - 1;
  first_row_ = std::min(first_row_, rows - std::min(rows, page_rows_));
  add_pane(lines, by_, first_row_, {size.width, upper});
  add_pane(lines, SummaryBy::syscall, 0, {size.width, body - upper});
  lines.push_back({status(), LineStyle::title});

  lines.resize(size.height);
  for (ScreenLine& line : lines) {
    line.text.resize(std::min(line.text.find_last_not_of(' ') + 1, size.width));
  }
  return lines;
}

}  // namespace pfx
