// What a live test of --report connections cannot arrange.
#include <elf.h>
#include <gmock/gmock.h>
#include <netinet/in.h>

#include "pfx/records/descriptor.h"
#include "pfx/reports/conversation.hpp"
#include "pfx/session/pipeline.hpp"

namespace pfx {
namespace {

constexpr uint64_t one_second = 1'000'000'000;

class ConnectionsOfRecords : public testing::Test {
 protected:
  ConnectionsOfRecords() {
    append_record(records, PFX_RECORD_START,
                  pfx_start{.realtime_offset_ns = 1000 * one_second, .host_machine = EM_X86_64});
  }

  // A write of one byte to a socket of its own.
  void write_at(uint64_t time_ns) {
    struct {
      pfx_descriptor facts;
      pfx_endpoints ends;
      std::array<char, 8> name;
    } const label{{.inode = ++sequence, .flags = PFX_DESCRIPTOR_ENDPOINTS},
                  {.family = AF_INET, .protocol = IPPROTO_TCP, .local_port = 1, .remote_port = 2},
                  {"TCP"}};
    ItemBuffer items;
    items.append({.address = 3, .kind = PFX_ITEM_DESCRIPTOR}, bytes_of(label));
    pfx_call call{
        .header = {.pid = 7, .tid = 7}, .args = {3, 0, 1}, .result = 1, .entry_ns = time_ns};
    call.header.sequence = sequence;
    call.header.time_ns = time_ns;
    call.number = 1;
    append_record(records, PFX_RECORD_CALL, call, items.view().items());
  }

  std::string report() {
    append_record(records, PFX_RECORD_END, pfx_end{});
    Config config;
    config.output.path = "-";
    config.format = Format::json;
    config.summary.reports = {"connections"};
    config.summary.limit = 2;
    testing::internal::CaptureStdout();
    Pipeline pipeline(config);
    Tracker& tracker = pipeline.add_tracker();
    pipeline.connect(tracker, tracker).on_records(records);
    pipeline.finish();
    return testing::internal::GetCapturedStdout();
  }

  std::vector<std::byte> records;
  uint32_t sequence = 0;
};

TEST_F(ConnectionsOfRecords, EachIsDatedByTheClockAsItWasThen) {
  write_at(1 * one_second);
  append_record(records, PFX_RECORD_CLOCK,
                pfx_clock{.since_ns = 2 * one_second, .realtime_offset_ns = 5000 * one_second});
  write_at(3 * one_second);
  EXPECT_THAT(report(), testing::AllOf(testing::HasSubstr(R"("time_ns":"1001000000000")"),
                                       testing::HasSubstr(R"("time_ns":"5003000000000")")));
}

TEST_F(ConnectionsOfRecords, ThoseThatDoNotFitAreCounted) {
  for (uint64_t index = 0; index < 50'002; ++index) write_at(index);
  EXPECT_THAT(report(), testing::AllOf(testing::HasSubstr(R"("count":50000,)"),
                                       testing::HasSubstr(R"("bytes_written":50000,)"),
                                       testing::HasSubstr("25000 of the quicker connections")));
}

// A client that has had one reply, after 1 ns, and whose other thread then waits in a read.
class KeptConnection : public testing::Test {
 protected:
  KeptConnection() {
    client.write({0, 0, &asker}, {5, "first"});
    client.read({0, 1, &reader}, {2, "ok"});
  }
  Wait longest() {
    client.stop(100 * one_second);
    return client.longest().value_or(Wait{});
  }

  Thread asker{.key = ThreadKey{1}};
  Thread reader{.key = ThreadKey{2}};
  Conversation client{Side::client, false, 0};
};

TEST_F(KeptConnection, AReplyMayBeReadBeforeTheWriteOfItsRequestReturns) {
  client.read({1, 60 * one_second + 5, &reader}, {2, "ok"});
  client.write({60 * one_second, 60 * one_second + 9, &asker}, {6, "second"});
  client.look({60 * one_second + 6, 100 * one_second, &reader}, true);
  EXPECT_THAT(longest(), testing::FieldsAre(Wait::For::reply, 60 * one_second, 5, false, "second"));
}

TEST_F(KeptConnection, TheAlertThatClosesItIsNoLateReply) {
  client.read({1, 60 * one_second, &reader}, {5, {"\x17\x03\x03\0\x13", 5}});
  client.read({60 * one_second, 60 * one_second, &reader}, {19, "nineteen bytes more"});
  EXPECT_EQ(longest().duration_ns, 1);
}

}  // namespace
}  // namespace pfx
