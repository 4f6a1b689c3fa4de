// --report leaks: descriptors that were opened during the trace and never closed.
#include <fmt/core.h>
#include <algorithm>
#include <functional>

#include "pfx/base/error.hpp"
#include "pfx/formats/json/stack.hpp"
#include "pfx/reports/descriptor_tables.hpp"
#include "pfx/reports/final_report.hpp"
#include "pfx/reports/leak_table.hpp"
#include "pfx/summary/model.hpp"

namespace pfx {
namespace {

constexpr size_t most_shown = 3;  // of a row's numbers, and of its names

std::string numbers_text(const LeakRow& row) {
  const std::vector<int> numbers = row.numbers();
  std::string text;
  for (size_t index = 0; index < std::min(most_shown, numbers.size()); ++index) {
    text += (index > 0 ? "," : "") + std::to_string(numbers[index]);
  }
  return row.count > most_shown ? text + ",..." : text;
}

std::string names_text(const LeakRow& row) {
  if (row.names.size() == 1) return printable(row.names.front().text);
  std::string text;
  for (size_t index = 0; index < std::min(most_shown, row.names.size()); ++index) {
    const LeakRow::Name& name = row.names[index];
    text += fmt::format("{}{} ({})", index > 0 ? ", " : "", printable(name.text), name.count);
  }
  return row.names.size() > most_shown ? text + ", ..." : text;
}

void write_count(JsonWriter& json, std::string_view file, uint64_t count,
                 const std::vector<int>& numbers) {
  json.text_field("file", file);
  json.key("count").number(count);
  json.key("fds").raw("[");
  for (const int number : numbers) json.element().signed_number(number);
  json.raw("]");
}

class LeaksReport final : public FinalReport {
 public:
  LeaksReport(const ReportTools& tools, const FinalReportConfig& config, CaptureNeeds::Calls needed)
      : FinalReport(tools, config, std::move(needed)), frames_(tools.frames) {}

  void on_start(const TraceContext& context) override {
    FinalReport::on_start(context);
    tables_ = std::make_unique<DescriptorTables>(context, std::bind_front(&LeaksReport::add, this));
  }
  void on_thread(const Thread& thread, const Thread* parent, uint64_t /*time_ns*/) override {
    tables_->on_thread(thread, parent);
  }
  void on_exec(const Exec& exec) override { tables_->on_exec(exec); }
  void on_thread_end(const ThreadEnd& end) override { tables_->on_thread_end(end); }
  void on_blocked(const Call& call) override { tables_->on_blocked(call); }
  void on_call(const Call& call) override { tables_->on_call(call); }

 private:
  void add(const Thread& holder, int number, const Opening& opening, bool inherited) {
    std::string buffer;
    const std::string stack(frames_.shows_stacks() ? frames_.folded(opening.stack, buffer) : "");
    const bool has_row = leaks_.add(holder, number, opening.file, stack, inherited);
    others_ += has_row ? 0 : 1;
  }
  std::string call_site_of(const std::string& stack) const;
  void write_answer(uint64_t end_ns) override;
  void write_frames(const LeakRow& row);
  void write_text(const std::vector<LeakRow>& rows);
  void write_json(const std::vector<LeakRow>& rows);

  FrameTable& frames_;
  std::unique_ptr<DescriptorTables> tables_;
  LeakTable leaks_;
  uint64_t others_ = 0;  // descriptors without a row
};

// The frames up to the program's own, in a language. Native frames go up to the first one outside
// the module that made the syscall.
std::string LeaksReport::call_site_of(const std::string& stack) const {
  std::vector<const Frame*> frames;
  frames_.for_each_frame(stack, [&](uint32_t, const Frame& frame) { frames.push_back(&frame); });
  const bool is_in_language = std::ranges::any_of(frames, &Frame::is_known_in_language);
  const auto site = std::ranges::find_if(frames, [&](const Frame* frame) {
    if (!is_in_language)
      return frame->functions.front().module != frames[0]->functions.front().module;
    return frame->is_known_in_language() &&
           !(frame->flags & (PFX_FRAME_RUNTIME | PFX_FRAME_PACKAGE));
  });
  return stack.substr(0, (site - frames.begin() + 1) * sizeof(uint32_t));
}

void LeaksReport::write_answer(uint64_t /*end_ns*/) {
  tables_->finish();
  if (leaks_.is_full()) note_gap("later leaks count as others, to bound memory");
  for (const std::string_view gap : tables_->gaps()) note_gap(std::string(gap));
  std::vector<LeakRow> rows = leaks_.rows(!is_json() && most_rows() != SIZE_MAX,
                                          std::bind_front(&LeaksReport::call_site_of, this));
  for (; rows.size() > most_rows(); rows.pop_back()) others_ += rows.back().count;
  is_json() ? write_json(rows) : write_text(rows);
}

void LeaksReport::write_text(const std::vector<LeakRow>& rows) {
  if (rows.empty() && others_ == 0) return write_line("No descriptor was left open.");
  TextRows text{{"COUNT", "PROCESS", "DESCRIPTORS", "FILE"}};
  for (const LeakRow& row : rows) {
    const auto& [kind, leak] = *row.files.front();
    text.push_back(
        {std::to_string(row.count),
         fmt::format("{} ({}){}", leak.pid, printable(leak.comm), node_suffix(leak.node)),
         numbers_text(row), names_text(row) + (kind.inherited ? " (inherited)" : "")});
  }
  if (others_ != 0) text.push_back({std::to_string(others_), "(others)"});
  const std::vector<std::string> lines = aligned(text, 1);
  for (size_t index = 0; index < lines.size(); ++index) {
    write_line(lines[index]);
    if (index != 0 && index <= rows.size()) write_frames(rows[index - 1]);
  }
}

void LeaksReport::write_frames(const LeakRow& row) {
  const std::string& stack = row.files.front()->first.stack;
  frames_.for_each_frame(stack, [this](uint32_t, const Frame& frame) {
    for (const std::string& line : frame.shown_lines) write_line(" > " + line);
  });
  uint64_t strays = 0;
  for (const LeakedFile* file : row.files)
    strays += file->first.stack != stack ? file->second.count : 0;
  if (strays != 0)
    write_line(fmt::format(" > ... for {} of them, the outer frames differ", strays));
}

void LeaksReport::write_json(const std::vector<LeakRow>& rows) {
  for (const LeakRow& row : rows) {
    const auto& [kind, leak] = *row.files.front();
    JsonWriter& json = begin_json("leak");
    json.key("pid").number(leak.pid);
    json.text_field("comm", leak.comm);
    if (leak.node != nullptr) json.text_field("node", leak.node->name);
    write_count(json, row.names.front().text, row.count, row.numbers());
    if (row.files.size() > 1) {
      json.key("files").raw("[");
      for (const LeakedFile* file : row.files) {
        json.element().raw("{");
        write_count(json, file->first.file, file->second.count, file->second.numbers);
        if (file->first.stack != kind.stack) write_stack(json, frames_, file->first.stack);
        json.raw("}");
      }
      json.raw("]");
    }
    if (kind.inherited) json.key("inherited").raw("true");
    write_stack(json, frames_, kind.stack);
    end_json();
  }
  if (others_ == 0) return;
  begin_json("other_leaks").key("count").number(others_);
  end_json();
}

}  // namespace

// Exact times tell a close from a later open that was given the same number.
ReportRecipe leaks_report(const FinalReportConfig& config) {
  return final_report_recipe<LeaksReport>(config, {.option = "-y",
                                                   .calls = DescriptorTables::concerns,
                                                   .copies = DescriptorTables::copies,
                                                   .exact_times = true});
}

}  // namespace pfx
