// --report requests: the slow and the failed requests.
#include <fmt/core.h>

#include "pfx/reports/connection_json.hpp"
#include "pfx/reports/final_report.hpp"
#include "pfx/requests/follower.hpp"
#include "pfx/requests/request_table.hpp"

namespace pfx {
namespace {

class RequestsReport final : public FinalReport {
 public:
  using FinalReport::FinalReport;

  void on_start(const TraceContext& context) override {
    FinalReport::on_start(context);
    follower_.tracker().on_start(context);
  }
  void on_blocked(const Call& call) override { follower_.tracker().on_blocked(call); }
  void on_call(const Call& call) override { follower_.on_call(call); }
  void on_abandoned(const Thread& thread) override { follower_.tracker().on_abandoned(thread); }
  void on_thread_end(const ThreadEnd& end) override { follower_.tracker().on_thread_end(end); }
  void on_lost(const Thread* /*thread*/, uint64_t calls, uint64_t time_ns) override {
    follower_.on_lost(calls, time_ns);
  }

 private:
  void write_answer(uint64_t end_ns) override;
  void write_json(const Request& request, const Connection& connection, bool is_client);

  RequestTable table_;
  RequestFollower follower_{
      [this](const Request& request, const Connection& connection, bool is_client) {
        is_json() ? write_json(request, connection, is_client)
                  : table_.add(request, connection, is_client);
      }};
};

void RequestsReport::write_answer(uint64_t end_ns) {
  follower_.finish(end_ns);
  const RequestFollower::Omissions& omissions = follower_.omissions();
  if (omissions.unpaired != 0) {
    note_gap(fmt::format(
        "at least {} requests are left out, since the trace missed a part of their connection",
        omissions.unpaired));
  }
  if (omissions.uncaptured != 0)
    note_gap("some messages lay in bytes that were not captured: in a bulk transfer, or past -s");
  if (omissions.lacked_memory) note_gap("some connections were given up, to bound memory");
  if (table_.evicted() != 0)
    note_gap(fmt::format("{} of the quicker requests count as others, to bound memory",
                         table_.evicted()));
  if (is_json()) return;
  for (const std::string& line : table_.lines(most_rows())) write_line(line);
}

void RequestsReport::write_json(const Request& request, const Connection& connection,
                                bool is_client) {
  JsonWriter& json = begin_json("request");
  json.key("pid").number(request.caller.pid);
  if (request.caller.tid != 0) json.key("tid").number(request.caller.tid);
  if (connection.user->node != nullptr) json.text_field("node", connection.user->node->name);
  json.key("role").name(is_client ? "client" : "server");
  json.key("protocol").name(request.protocol);
  write_ends(json, connection);
  json.text_field("request", request.wording.text);
  json.text_field("kind", request.wording.kind);
  json.text_field("status", request.status);
  json.key("failed").raw(request.failed ? "true" : "false");
  json.key("unanswered").raw(request.unanswered ? "true" : "false");
  json.time_fields(request.begin_ns + context().clock_at(request.begin_ns).realtime_offset_ns);
  json.key("duration_ns").number(request.duration_ns());
  if (request.connect_ns != 0) json.key("connect_ns").number(request.connect_ns);
  if (request.tries > 1) json.key("tries").number(request.tries);
  if (!request.error.empty()) json.text_field("error", request.error);
  if (!request.server_name.empty()) json.text_field("server_name", request.server_name);
  if (!request.is_readable) json.key("readable").raw("false");
  end_json();
}

// The others matter only if their first argument is a socket.
bool may_have_socket_elsewhere(const Syscall* syscall) {
  if (!ConnectionTracker::concerns(syscall)) return false;
  const bool only_closes = syscall->has(Role::closed) && !syscall->has(Role::made);
  return !only_closes && syscall->has(Role::source) == syscall->has(Role::destination);
}

}  // namespace

ReportRecipe requests_report(const FinalReportConfig& config) {
  const uint32_t socket_bytes = config.common.payload_limit(max_string_limit);
  const auto copies = [socket_bytes](Abi, const Syscall* syscall) {
    CaptureOptions options = ConnectionTracker::copies(syscall, 0);
    if (ConnectionTracker::concerns(syscall) && moves_data(*syscall)) {
      constexpr uint32_t most_buffers = 1024;  // IOV_MAX
      options.string_limit = most_buffers;
      options.socket_bytes = socket_bytes;
    }
    return options;
  };
  return final_report_recipe<RequestsReport>(config, {.option = "--report requests",
                                                      .calls = ConnectionTracker::concerns,
                                                      .of_any_file = may_have_socket_elsewhere,
                                                      .copies = copies,
                                                      .exact_times = true});
}

}  // namespace pfx
