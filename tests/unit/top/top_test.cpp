#include <gmock/gmock.h>

#include <cerrno>

#include "pfx/summary/collector.hpp"
#include "pfx/top/view.hpp"
#include "summary/summary_scene.hpp"

namespace pfx {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Top : public testing::Test {
 protected:
  void calls(const Thread& thread, std::string_view name, int count, uint64_t ns, int error = 0) {
    while (count-- > 0) scene.call(thread, name, ns, error);
  }

  void pass_two_seconds() {
    collector.on_tick(now_ns += 2'000'000'000);
    view.show(sampler.sample(collector.summary()));
    collector.forget_ended_threads();
  }

  std::string screen(ScreenSize size = {132, 24}) {
    std::string text;
    for (const ScreenLine& line : view.lines(size)) text += line.text + '\n';
    return text;
  }

  uint64_t now_ns = 0;
  FrameTable frames{{}};
  SummaryCollector collector{SummaryBy::thread, frames};
  Scene scene{collector, false};
  TopSampler sampler;
  TopView view{SummaryBy::thread, SummaryColumn::calls};
  const Thread& busy = scene.spawn(7, 7, "busy");
  const Thread& failing = scene.spawn(8, 7, "failing");
};

TEST_F(Top, RatesAndLatencyCoverTheLastIntervalAlone) {
  calls(busy, "read", 1000, 1'000'000);
  pass_two_seconds();
  EXPECT_THAT(screen(), ContainsRegex("7 busy +500 +0 +50.0 1.00 ms 1.00 ms +1000 read\n"));
  calls(busy, "read", 100, 200, EAGAIN);
  pass_two_seconds();
  EXPECT_THAT(screen(), AllOf(ContainsRegex("7 busy +50 +50 +0.0 +200 ns +2.. ns +1100 read\n"),
                              ContainsRegex("\nread +50 +50 .* 1100\n")));
}

TEST_F(Top, TheBusiestCallIsTheOneThatTookTheTime) {
  calls(busy, "getppid", 1000, 200);
  calls(busy, "fsync", 1, 1'000'000'000);
  pass_two_seconds();
  EXPECT_THAT(screen(), ContainsRegex("7 busy [^\n]* 50.0 [^\n]* fsync\n"));
}

TEST_F(Top, ShowsWhatAThreadWaitsInEvenAt80Columns) {
  scene.block(busy, "clock_nanosleep", 500'000'000);
  scene.block(failing, "read", 0, false);
  pass_two_seconds();
  EXPECT_THAT(screen({80, 24}), AllOf(ContainsRegex("7 busy [^\n]* clock_nanosleep 1.50 s\n"),
                                      ContainsRegex("8 failing [^\n]* read >2.00 s\n")));
}

TEST_F(Top, KeysSortRegroupAndPause) {
  calls(busy, "read", 100, 200);
  calls(failing, "openat", 40, 200, ENOENT);
  pass_two_seconds();
  EXPECT_THAT(screen(), ContainsRegex("busy.*failing"));
  view.press(TopKey::next_order);
  EXPECT_THAT(screen(), ContainsRegex("failing.*busy.*sort: errors"));
  view.press(TopKey::reverse_order);
  EXPECT_THAT(screen(), ContainsRegex("busy.*failing"));

  view.press(TopKey::pause);
  pass_two_seconds();
  view.press(TopKey::next_grouping);
  EXPECT_THAT(screen(), ContainsRegex("7 busy +70 +20 .*PAUSED"));
  view.press(TopKey::pause);
  pass_two_seconds();
  EXPECT_THAT(screen(), ContainsRegex("7 busy +0 +0 "));
}

TEST_F(Top, AThreadThatEndedIsShownOnceAndItsCallsStay) {
  calls(failing, "openat", 40, 200);
  scene.end(failing);
  pass_two_seconds();
  EXPECT_THAT(screen(), HasSubstr("failing"));
  pass_two_seconds();
  EXPECT_THAT(screen(), AllOf(Not(HasSubstr("failing")), HasSubstr(" 40 calls\n")));
  EXPECT_TRUE(collector.summary().groups.empty());
}

TEST_F(Top, TheIdThatAnExecGaveUpEndsWithItsThread) {
  calls(failing, "read", 1, 200);
  collector.on_exec({&busy, 100, failing.tid, failing.start_ns});
  scene.end(busy);
  pass_two_seconds();
  EXPECT_TRUE(collector.summary().groups.empty());
}

TEST_F(Top, ScrollsAndFitsAnyScreen) {
  for (uint32_t tid = 100; tid < 200; ++tid) calls(scene.spawn(tid, 7, "\x1b\x9b"), "read", 1, 200);
  pass_two_seconds();
  EXPECT_THAT(screen(), AllOf(HasSubstr("100 \\033\\233"), Not(HasSubstr("199 \\"))));
  for (int page = 0; page < 20; ++page) view.press(TopKey::page_down);
  EXPECT_THAT(screen(), HasSubstr("199 \\"));
  for (const size_t height : {0, 1, 2, 3, 12, 200}) {
    for (const size_t width : {0, 1, 40, 45, 80, 300}) {
      const std::vector<ScreenLine> lines = view.lines({width, height});
      EXPECT_EQ(lines.size(), height);
      for (const ScreenLine& line : lines) EXPECT_LE(line.text.size(), width);
    }
  }
}

}  // namespace
}  // namespace pfx
