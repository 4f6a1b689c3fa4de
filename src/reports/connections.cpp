// --report connections: one row for each connection, the slowest first.
#include <fmt/core.h>
#include <algorithm>

#include "pfx/base/error.hpp"
#include "pfx/reports/connection_json.hpp"
#include "pfx/reports/connection_tracker.hpp"
#include "pfx/reports/final_report.hpp"
#include "pfx/summary/table.hpp"

namespace pfx {
namespace {

std::string_view name_of(Wait::For what) {
  constexpr std::array<std::string_view, 5> names{"connect", "greeting", "reply", "rest", "room"};
  return names.at(static_cast<size_t>(what));
}

// The request line of HTTP, or of RTSP or SIP, is worth more than the headers after it.
bool is_request_line(std::string_view line) {
  const std::string_view version = line.substr(line.rfind(' ') + 1);
  return version.starts_with("HTTP/") || version.starts_with("RTSP/") ||
         version.starts_with("SIP/");
}

// Text on one line, with each run of white space as a space. Each run of other bytes is a dot, so
// that the words in a binary message are not crowded out.
std::string request_text(std::string_view data) {
  constexpr size_t width = 60;
  if (const std::string_view line = data.substr(0, data.find_first_of("\r\n"));
      is_request_line(line))
    data = line;
  const auto is_visible = [](char c) { return c > ' ' && c <= '~'; };
  std::string text;
  while (!data.empty()) {
    const size_t word = std::ranges::find_if_not(data, is_visible) - data.begin();
    text += data.substr(0, word);
    data.remove_prefix(word);
    const std::string_view gap =
        data.substr(0, std::ranges::find_if(data, is_visible) - data.begin());
    data.remove_prefix(gap.size());
    const bool is_space = gap.find_first_not_of(" \t\r\n") == std::string_view::npos;
    if (!gap.empty()) text += is_space ? ' ' : '.';
  }
  if (text.size() > width) text.replace(width - 3, std::string::npos, "...");
  return text;
}

std::vector<std::string> cells_of(const Connection& row, uint64_t end_ns, size_t shown_bytes) {
  const auto end = [](const std::string& address) {
    return address.empty() ? "?" : printable(address);
  };
  const std::string_view arrow = row.side() == Side::unknown  ? "--"
                                 : row.side() == Side::server ? "<-"
                                                              : "->";
  const std::optional<Wait>& wait = row.conversation.longest();
  std::string remark =
      request_text((wait ? wait->request : row.first_bytes).substr(0, shown_bytes));
  if (wait && wait->what != Wait::For::reply)
    remark = fmt::format("({}) {}", name_of(wait->what), remark);
  if (row.error != 0) remark = fmt::format("[{}] {}", errno_name(row.error), remark);
  return {wait ? (wait->in_vain ? ">" : "") + brief_duration(wait->duration_ns) : "-",
          (row.start_seen && !row.is_open() ? "" : ">") + brief_duration(row.duration_ns(end_ns)),
          std::to_string(row.bytes_read),
          std::to_string(row.bytes_written),
          fmt::format("{} ({}){}", row.user->pid, printable(row.user->comm),
                      node_suffix(row.user->node)),
          fmt::format("{} {} {} {}", row.protocol, end(row.local), arrow, end(row.peer)),
          remark};
}

class ConnectionsReport final : public FinalReport {
 public:
  using FinalReport::FinalReport;

  void on_start(const TraceContext& context) override {
    FinalReport::on_start(context);
    tracker_.on_start(context);
  }
  void on_blocked(const Call& call) override { tracker_.on_blocked(call); }
  void on_call(const Call& call) override {
    tracker_.on_call(call);
    if (call.has_more && call.syscall() && call.syscall()->has(Role::message) &&
        call.syscall()->has(Role::source))
      note_gap("the bytes read by a multishot uring:recvmsg include its headers");
  }
  void on_abandoned(const Thread& thread) override { tracker_.on_abandoned(thread); }
  void on_thread_end(const ThreadEnd& end) override { tracker_.on_thread_end(end); }

 private:
  void write_answer(uint64_t end_ns) override;
  void write_json(const Connection& row, uint64_t end_ns);
  size_t shown_bytes() const { return config().common.payload_limit(Conversation::kept_bytes); }

  ConnectionTracker tracker_;
};

void ConnectionsReport::write_answer(uint64_t end_ns) {
  std::vector<const Connection*> rows = tracker_.finish(end_ns);
  OtherConnections others = tracker_.others();
  if (others.count != 0) {
    note_gap(fmt::format("{} of the quicker connections count as others, to bound memory",
                         others.count));
  }
  for (; rows.size() > most_rows(); rows.pop_back()) others.add(*rows.back());

  if (is_json()) {
    for (const Connection* row : rows) write_json(*row, end_ns);
    if (others.count == 0) return;
    JsonWriter& json = begin_json("other_connections");
    json.key("count").number(others.count);
    json.key("bytes_read").number(others.bytes_read);
    json.key("bytes_written").number(others.bytes_written);
    json.key("errors").number(others.errors);
    return end_json();
  }
  if (rows.empty()) return write_line("No connections.");
  TextRows text{{"WAIT", "LIFE", "READ", "WRITTEN", "PROCESS", "CONNECTION", "REQUEST"}};
  for (const Connection* row : rows) text.push_back(cells_of(*row, end_ns, shown_bytes()));
  if (others.count != 0) {
    text.push_back({"", "", std::to_string(others.bytes_read), std::to_string(others.bytes_written),
                    "(others)",
                    fmt::format("{} more, of which {} failed", others.count, others.errors), ""});
  }
  for (const std::string& line : aligned(text, 4)) write_line(line);
}

void ConnectionsReport::write_json(const Connection& row, uint64_t end_ns) {
  JsonWriter& json = begin_json("connection");
  json.key("pid").number(row.user->pid);
  json.text_field("comm", row.user->comm);
  if (row.user->node != nullptr) json.text_field("node", row.user->node->name);
  json.key("protocol").name(row.protocol);
  if (row.side() != Side::unknown) {
    json.key("role").name(row.side() == Side::server ? "server" : "client");
  }
  write_ends(json, row);
  json.time_fields(row.start_ns + context().clock_at(row.start_ns).realtime_offset_ns);
  json.key("duration_ns").number(row.duration_ns(end_ns));
  if (!row.start_seen) json.key("start_unseen").raw("true");
  if (row.is_open()) json.key("open").raw("true");
  json.key("bytes_read").number(row.bytes_read);
  json.key("bytes_written").number(row.bytes_written);
  const std::optional<Wait>& wait = row.conversation.longest();
  json.key("max_reply_ns").number(wait ? wait->duration_ns : 0);
  json.text_field("first_bytes", row.first_bytes.substr(0, shown_bytes()));
  if (wait) {
    json.key("waited_for").name(name_of(wait->what));
    json.text_field("slowest_request", wait->request.substr(0, shown_bytes()));
    if (wait->in_vain) json.key("unanswered").raw("true");
  }
  if (row.error != 0) json.key("error").name(errno_name(row.error));
  end_json();
}

}  // namespace

ReportRecipe connections_report(const FinalReportConfig& config) {
  const uint32_t data_bytes = config.common.payload_limit(Conversation::kept_bytes);
  const auto copies = [data_bytes](Abi, const Syscall* syscall) {
    return ConnectionTracker::copies(syscall, data_bytes);
  };
  return final_report_recipe<ConnectionsReport>(config, {.option = "-y",
                                                         .calls = ConnectionTracker::concerns,
                                                         .copies = copies,
                                                         .exact_times = true});
}

}  // namespace pfx
