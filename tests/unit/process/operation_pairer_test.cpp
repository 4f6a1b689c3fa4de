// Orders of io_uring records that a live test cannot force, since they come of lost records.
#include "pfx/process/operation_pairer.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "pfx/records/stream.hpp"

namespace pfx {
namespace {

using testing::ElementsAre;

constexpr uint32_t read_subcall = 23;  // IORING_OP_READ + 1
constexpr uint64_t buffer = 0x1000;
constexpr uint64_t second_ns = 1'000'000'000;

class Operations : public testing::Test, public EventSink {
 protected:
  struct Record {
    int type = 0;
    uint32_t request = 0;
    uint64_t time_ns = 0;
    uint16_t flags = 0;
    uint64_t first_argument = 0;
    int64_t result = 0;
    uint64_t user_data = 0;
    std::string_view input;
  };

  void send(const Record& record) {
    ItemBuffer items;
    items.append({.address = record.user_data, .kind = PFX_ITEM_URING}, bytes_of(uint32_t{1}));
    items.append({.address = buffer, .kind = PFX_ITEM_MEMORY},
                 std::as_bytes(std::span(record.input)));
    const pfx_call call{
        .header = {.flags = record.flags, .sequence = record.request, .time_ns = record.time_ns},
        .args = {record.first_argument},
        .result = record.result,
        .entry_ns = record.time_ns,
        .number = PFX_URING_ENTER,
        .subcall = read_subcall};
    std::vector<std::byte> bytes;
    append_record(bytes, static_cast<pfx_record_type>(record.type), call, items.view().items());
    pairer_.on_record(bytes, thread_, Abi::x86_64);
  }

  void on_call(const Call& call) override {
    events_.push_back(fmt::format(
        "{}({}) = {}", call.operation, as_text(call.captured.memory(Phase::entry, buffer)),
        call.state == CallState::returned ? std::to_string(call.result) : "?"));
  }
  void on_blocked(const Call& call) override {
    const bool is_last = call.state == CallState::detached;
    events_.push_back(fmt::format("{} {}", call.operation, is_last ? "left" : "pending"));
  }

  void on_lost(const Thread* /*thread*/, uint64_t calls, uint64_t /*time_ns*/) override {
    events_.push_back(fmt::format("lost {}", calls));
  }

  Thread thread_;
  OperationPairer pairer_{*this};
  std::vector<std::string> events_;
};

TEST_F(Operations, AReusedRequestEndsTheOperationWhoseCompletionWasLost) {
  send({.type = PFX_RECORD_URING_SUBMIT, .request = 7, .input = "first"});
  send({.type = PFX_RECORD_URING_SUBMIT, .request = 7, .input = "second"});
  send({.type = PFX_RECORD_URING_COMPLETE, .request = 7, .result = 3});
  EXPECT_THAT(events_, ElementsAre("1(first) = ?", "2(second) = 3"));
}

TEST_F(Operations, ThePartsOfALostSubmissionDoNotJoinTheNext) {
  send({.type = PFX_RECORD_PART, .request = 7, .time_ns = 1, .input = "of the lost one"});
  send({.type = PFX_RECORD_URING_SUBMIT, .request = 7, .time_ns = 2, .input = "own"});
  send({.type = PFX_RECORD_URING_COMPLETE, .request = 7, .time_ns = 3});
  EXPECT_THAT(events_, ElementsAre("1(own) = 0"));
}

TEST_F(Operations, OneThatWaitsIsReportedOnceAndAgainAtTheEnd) {
  send({.type = PFX_RECORD_URING_SUBMIT, .request = 7});
  for (const uint64_t time_ns : {uint64_t{1}, second_ns, 2 * second_ns}) pairer_.on_tick(time_ns);
  pairer_.on_finish(3 * second_ns);
  EXPECT_THAT(events_, ElementsAre("1 pending", "1 left"));
}

TEST_F(Operations, OneThatSkipsItsCompletionAndFailsLateIsNeverShownAsDone) {
  send({.type = PFX_RECORD_URING_SUBMIT,
        .request = 7,
        .first_argument = PFX_URING_SKIPS_SUCCESS,
        .input = "x"});
  pairer_.on_tick(second_ns);
  send({.type = PFX_RECORD_URING_COMPLETE, .request = 7, .result = -5});
  pairer_.on_finish(2 * second_ns);
  EXPECT_THAT(events_, ElementsAre("1(x) = -5"));
}

TEST_F(Operations, ASilentEndThatComesAfterItsRequestWasReusedEndsNoOtherOperation) {
  for (const uint64_t time_ns : {1, 2}) {
    send({.type = PFX_RECORD_URING_SUBMIT,
          .request = 7,
          .time_ns = time_ns,
          .first_argument = PFX_URING_SKIPS_SUCCESS});
  }
  send({.type = PFX_RECORD_URING_COMPLETE,
        .request = 7,
        .time_ns = 1,
        .flags = PFX_CALL_URING_SILENT});
  pairer_.on_finish(second_ns);
  EXPECT_THAT(events_, ElementsAre("1() = ?", "2 left"));
}

TEST_F(Operations, AfterALossOnlyTheRingsEarlierOperationsCanBeLost) {
  for (const uint32_t request : {1, 2, 3})
    send({.type = PFX_RECORD_URING_SUBMIT, .request = request});
  pairer_.on_loss({.ring = 1});
  send({.type = PFX_RECORD_URING_SUBMIT, .request = 4});
  pairer_.on_loss({.ring = 2});
  pairer_.on_tick(second_ns);
  send({.type = PFX_RECORD_URING_COMPLETE, .request = 2, .result = 9});
  pairer_.on_finish(2 * second_ns);
  EXPECT_THAT(events_, ElementsAre("4 pending", "2() = 9", "4 left", "lost 2"));
  EXPECT_EQ(pairer_.lost(), 2);
}

TEST_F(Operations, AnOverflowIsNotGuessedAmongNamesakes) {
  constexpr uint16_t overflow = uint16_t{PFX_CALL_URING_OVERFLOW} | uint16_t{PFX_CALL_ENTRY_UNSEEN};
  send({.type = PFX_RECORD_URING_SUBMIT, .request = 1, .user_data = 5, .input = "a"});
  send({.type = PFX_RECORD_URING_SUBMIT, .request = 2, .user_data = 5, .input = "b"});
  send({.type = PFX_RECORD_URING_SUBMIT, .request = 3, .user_data = 6, .input = "c"});
  send({.type = PFX_RECORD_URING_COMPLETE, .flags = overflow, .result = 1, .user_data = 5});
  send({.type = PFX_RECORD_URING_COMPLETE, .flags = overflow, .result = 2, .user_data = 6});
  EXPECT_THAT(events_, ElementsAre("4() = 1", "3(c) = 2"));
  // One of the two has been shown, so only one is left.
  pairer_.on_finish(second_ns);
  EXPECT_THAT(events_, ElementsAre("4() = 1", "3(c) = 2", "2 left"));
}

}  // namespace
}  // namespace pfx
