#include "pfx/requests/request_table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "pfx/base/error.hpp"
#include "pfx/base/units.hpp"
#include "pfx/base/words.hpp"
#include "pfx/reports/final_report.hpp"
#include "pfx/summary/table.hpp"

namespace pfx {
namespace {

constexpr size_t most_table_bytes = 32 * mebibyte;
// A request that took this long ranks among the failed ones.
constexpr uint64_t slow_request_ns = 100 * millisecond_ns;

// Printable, and with each run of white space as a space.
std::string on_one_line(std::string_view text) {
  constexpr size_t width = 100, kept_of_columns = 24;
  std::string line = printable(join(split(text, white_space), " "));
  // What a long SELECT reads from says more than its columns do.
  const size_t from = std::min(line.find(" FROM "), line.find(" from "));
  if (line.size() > width && from != std::string::npos && from > kept_of_columns + 4)
    line.replace(kept_of_columns, from - kept_of_columns, "...");
  if (line.size() > width) line.replace(width - 3, std::string::npos, "...");
  return line;
}

std::string remark_of(const Request& request) {
  std::string text = on_one_line(request.wording.text);
  const auto add = [&text](const std::string& note) {
    text += (text.empty() ? "(" : " (") + note + ")";
  };
  if (!request.is_readable) add("contents not readable");
  if (!request.error.empty()) add(on_one_line(request.error));
  if (request.tries > 1) add(fmt::format("{} tries", request.tries));
  if (request.connect_ns >= Conversation::brief_ns)
    add(brief_duration(request.connect_ns) + " to connect");
  return text;
}

std::string peer_text(const Request& request, const Connection& connection, bool is_client) {
  const std::string peer = connection.peer.empty() ? "?" : printable(connection.peer);
  const std::string node = node_suffix(connection.user->node);
  if (is_client) return fmt::format("{} -> {}{}", request.protocol, peer, node);
  return fmt::format("{} {} <- {}{}", request.protocol, printable(connection.local), peer, node);
}

}  // namespace

void RequestTable::add(const Request& request, const Connection& connection, bool is_client) {
  const FleetNode* const node = connection.user->node;
  std::string_view server = is_client ? connection.peer : connection.local;
  if (server.starts_with("socket:[")) server = {};  // one of a pair, which has no name
  key_.assign(is_client ? "c" : "s");
  for (const std::string_view part :
       {request.protocol, server, node ? node->name : std::string_view(),
        std::string_view(request.status), std::string_view(request.wording.kind)}) {
    key_.append(part).push_back('\0');
  }
  Row& row = rows_[key_];
  row.total_ns += request.duration_ns();
  if (row.count++ != 0 && request.duration_ns() <= row.slowest.duration_ns()) return;
  kept_bytes_ -= row.kept_bytes;
  row.slowest = request;
  row.peer = peer_text(request, connection, is_client);
  kept_bytes_ += row.kept_bytes = sizeof row + key_.size() + request.kept_bytes;
  if (kept_bytes_ <= most_table_bytes) return;
  keep_first(rows_.size() / 2);
  evicted_ = other_requests_;
}

std::vector<RequestTable::Rows::iterator> RequestTable::ranked(size_t wanted) {
  std::vector<Rows::iterator> all;
  for (auto row = rows_.begin(); row != rows_.end(); ++row) all.push_back(row);
  std::ranges::sort(all, std::greater{}, [](Rows::iterator row) {
    const Request& request = row->second.slowest;
    const bool stands_out = request.failed || request.duration_ns() >= slow_request_ns;
    return std::tuple(stands_out, request.duration_ns(), std::string_view(row->first));
  });
  // Slow requests must not crowd out the failed ones, which are often quick.
  const size_t failed =
      std::ranges::count_if(all, [](Rows::iterator row) { return row->second.slowest.failed; });
  size_t room_for_others = wanted - std::min(failed, wanted / 2);
  std::vector<Rows::iterator> first, rest;
  for (const Rows::iterator row : all) {
    const bool fits = row->second.slowest.failed || room_for_others != 0;
    room_for_others -= fits && !row->second.slowest.failed;
    (fits ? first : rest).push_back(row);
  }
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

std::vector<RequestTable::Rows::iterator> RequestTable::keep_first(size_t rows) {
  std::vector<Rows::iterator> order = ranked(rows);
  for (; order.size() > rows; order.pop_back()) {
    const Row& row = order.back()->second;
    other_requests_ += row.count;
    other_failures_ += row.slowest.failed ? row.count : 0;
    kept_bytes_ -= row.kept_bytes;
    rows_.erase(order.back());
  }
  return order;
}

std::vector<std::string> RequestTable::lines(size_t most_rows) {
  if (rows_.empty()) return {"No requests."};
  TextRows text{{"TOOK", "MEAN", "COUNT", "STATUS", "PEER", "REQUEST"}};
  for (const Rows::iterator place : keep_first(most_rows)) {
    const Row& row = place->second;
    const Request& slowest = row.slowest;
    text.push_back({(slowest.unanswered ? ">" : "") + brief_duration(slowest.duration_ns()),
                    row.count > 1 ? brief_duration(row.total_ns / row.count) : "",
                    std::to_string(row.count), printable(slowest.status), row.peer,
                    remark_of(slowest)});
  }
  if (other_requests_ != 0)
    text.push_back({"", "", std::to_string(other_requests_), "", "(others)",
                    fmt::format("of which {} failed", other_failures_)});
  return aligned(text, 3);
}

}  // namespace pfx
