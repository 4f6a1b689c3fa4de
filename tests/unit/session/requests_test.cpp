// What a live test of --report requests cannot arrange.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <deque>
#include <random>

#include "pfx/requests/exchange.hpp"
#include "pfx/requests/request_table.hpp"
#include "pfx/requests/sql.hpp"
#include "pfx/requests/url.hpp"

namespace pfx {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;

// A client's end of one connection. Each call takes 1 ns.
class ClientEnd final : Exchange::Sink {
 public:
  explicit ClientEnd(bool is_new = true, size_t call_bytes = SIZE_MAX)
      : exchange({.is_client = true, .opened_ns = is_new ? std::optional(now_ns) : std::nullopt},
                 *this),
        call_bytes_(call_bytes) {}

  void send(std::string_view bytes, Chunk chunk = {}) {
    for (; !bytes.empty(); bytes = text_after(bytes, call_bytes_)) {
      Chunk call = chunk;
      call.bytes = bytes.substr(0, call_bytes_);
      if (call.entry_ns == 0) call.entry_ns = ++now_ns;
      call.exit_ns = call.arrival_ns = ++now_ns;
      exchange.add(call);
    }
  }
  void receive(std::string_view bytes) { send(bytes, {.is_read = true}); }
  // Each as "TEXT = STATUS".
  std::vector<std::string> finish() {
    exchange.conclude({.time_ns = now_ns});
    return outcomes_;
  }

  uint64_t now_ns = 1;
  uint64_t unpaired = 0;
  Exchange exchange;

 private:
  void on_request(const Request& request, bool /*is_client*/) override {
    EXPECT_NE(request.protocol, "");
    outcomes_.push_back(request.wording.text + " = " + request.status);
  }
  void on_unpaired(uint64_t requests) override { unpaired += requests; }
  void on_uncaptured() override {}

  size_t call_bytes_;
  std::vector<std::string> outcomes_;
};

std::string redis_words(std::initializer_list<std::string_view> words, char type = '*') {
  std::string list = fmt::format("{}{}\r\n", type, words.size());
  for (const std::string_view word : words) list += fmt::format("${}\r\n{}\r\n", word.size(), word);
  return list;
}
std::string postgresql_message(char type, const std::string& body) {
  return type + "\0\0\0"s + static_cast<char>(body.size() + 4) + body;
}
std::string mysql_packet(char sequence, const std::string& payload) {
  return static_cast<char>(payload.size()) + "\0\0"s + sequence + payload;
}

class InCallsOf : public testing::TestWithParam<size_t> {};
INSTANTIATE_TEST_SUITE_P(Bytes, InCallsOf, testing::Values(1, 2, 3, 7, SIZE_MAX));

TEST_P(InCallsOf, HttpBehindALoadBalancerUpToAnUpgrade) {
  ClientEnd client(true, GetParam());
  client.send(
      "PROXY TCP4 192.0.2.1 192.0.2.2 1 2\r\nHEAD /a HTTP/1.1\r\n\r\n"
      "PUT /b HTTP/1.1\r\ntransfer-encoding: gzip, Chunked\r\n\r\n2;x=y\r\nab\r\n0\r\nA: "
      "b\r\n\r\n");
  client.receive(
      "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nHTTP/1.1 100 Continue\r\n\r\n"
      "HTTP/1.1 503 No\nCONTENT-LENGTH:  2 \n\nno");
  client.send("GET /c HTTP/1.1\r\n\r\n");
  client.receive("HTTP/1.1 101 Switching\r\n\r\n");
  client.send("\x81\x85");
  client.receive("\x81\x05");
  EXPECT_THAT(client.finish(),
              ElementsAre("HEAD /a = 200", "PUT /b = 503", "GET /c = 101", " = answered"));
}

TEST_P(InCallsOf, RedisWithMessagesThatNobodyAskedFor) {
  ClientEnd client(true, GetParam());
  client.send(redis_words({"CLIENT", "REPLY", "SKIP"}) + redis_words({"GET", "quiet"}) +
              redis_words({"GET", "k"}) + redis_words({"subscribe", "a", "b"}) +
              redis_words({"SUBSCRIBE", "c"}) + "PING\r\n");
  client.receive(redis_words({"invalidate", "k"}, '>') + "|1\r\n+a\r\n:1\r\n$-1\r\n" +
                 redis_words({"subscribe", "a"}) + redis_words({"subscribe", "b"}) +
                 redis_words({"message", "a", "x"}) + "-NOPERM no\r\n" +
                 redis_words({"message", "a", "y"}));
  EXPECT_THAT(client.finish(), ElementsAre("GET k = ok", "subscribe a b = ok",
                                           "SUBSCRIBE c = NOPERM", "PING = pending"));
}

TEST_P(InCallsOf, PostgresqlOnAnOldConnection) {
  ClientEnd client(false, GetParam());
  const std::string execute = postgresql_message('E', "\0\0\0\0\0"s) + postgresql_message('S', "");
  const std::string ready = postgresql_message('Z', "I");
  client.send(postgresql_message('B', "\0old\0\0\0\0\0\0\0"s) + execute);
  client.receive(postgresql_message('2', "") + postgresql_message('C', "SELECT 1\0"s) + ready);
  client.send(postgresql_message('Q', "SELECT 1\0"s));
  client.receive(postgresql_message('E', "SFATAL\0C57P01\0\0"s));
  client.exchange.hang_up(0, client.now_ns);
  EXPECT_THAT(client.finish(),
              ElementsAre("EXECUTE old (prepared earlier) = ok", "SELECT 1 = 57P01"));
}

// As MySQL's manual describes them: attributes, and results without the first end of a list.
TEST_P(InCallsOf, Mysql8) {
  ClientEnd client(true, GetParam());
  const std::string ok = "\0\0\0\2\0\0\0"s;
  client.receive(mysql_packet(0, "\n8.4.0\0"s + std::string(40, 'x')));
  client.send(mysql_packet(1, std::string(32, '\0') + "bob\0secret"s));
  client.receive(mysql_packet(2, "\1\3") + mysql_packet(3, ok));
  for (const std::string& attributes : {"\0\1"s, "\1\1\0\1\xfe\0\4name\6secret"s}) {
    client.send(mysql_packet(0, "\3" + attributes + "select 1"));
    client.receive(mysql_packet(1, "\1") + mysql_packet(2, "\3def") + mysql_packet(3, "\0"s) +
                   mysql_packet(4, "\xfe" + ok.substr(1)));
  }
  EXPECT_THAT(client.finish(),
              ElementsAre("connect user=bob = ok", "select 1 = ok", "select 1 = ok"));
}

TEST(Exchange, AStatementMayBePreparedAndDescribedWithoutASync) {
  ClientEnd client(false);
  client.send(postgresql_message('P', "s\0SELECT 1\0\0\0"s) + postgresql_message('D', "Ss\0"s) +
              postgresql_message('H', ""));
  client.receive(postgresql_message('1', "") + postgresql_message('t', "\0\0"s) +
                 postgresql_message('T', "\0\0"s));
  EXPECT_THAT(client.finish(), ElementsAre("PREPARE SELECT 1 = ok"));
}

TEST(Exchange, AReplyWhoseEndWasNotCapturedCountsUnlessItOutlastsTheNextRequest) {
  for (const std::string_view next : {"+OK\r\n", "rest of the first\r\n+OK\r\n"}) {
    ClientEnd client;
    client.send("GET 1\r\n");
    client.send("*9999\r\n", {.missing = 50'000, .is_read = true});
    client.send("GET 2\r\n");
    client.receive(next);
    EXPECT_THAT(client.finish(),
                testing::Conditional(next[0] == '+', ElementsAre("GET 1 = answered", "GET 2 = ok"),
                                     ElementsAre()));
  }
}

TEST(Exchange, AServerMayRefuseInPlaceOfItsGreeting) {
  ClientEnd client;
  client.receive(mysql_packet(0, "\xff\x10\4Too many connections"));
  EXPECT_THAT(client.finish(), ElementsAre("connect = 1040"));
}

TEST(Exchange, AReplyMayBeReadBeforeTheWriteOfItsRequestReturns) {
  ClientEnd client;
  for (const std::string reply : {"-FIRST\r\n", "-SECOND\r\n"}) {
    const uint64_t entry_ns = ++client.now_ns;
    client.receive(reply);
    client.send("GET k\r\n", {.entry_ns = entry_ns});
  }
  EXPECT_THAT(client.finish(), ElementsAre("GET k = FIRST", "GET k = SECOND"));
}

TEST(Exchange, PairsThatAreOffByOneGoWhenAReplyIsLeftOver) {
  ClientEnd client(false);
  for (int number = 1; number < 4; ++number) {
    client.send(fmt::format("GET {}\r\n", number));
    client.receive(fmt::format("-E{}\r\n", number - 1));
  }
  client.receive("-E3\r\n");
  client.send("GET 4\r\n");
  client.receive("-E4\r\n");
  EXPECT_THAT(client.finish(), ElementsAre("GET 4 = E4"));
  EXPECT_EQ(client.unpaired, 3);
}

TEST(Exchange, AReplyThatWasWaitingAlreadyIsNotThatOfTheNextRequest) {
  ClientEnd client(false);
  for (int number = 1; number < 4; ++number) {
    client.send(fmt::format("GET {}\r\n", number), {.found_unread = number == 1});
    client.receive(fmt::format("-E{}\r\n", number - 1));
  }
  EXPECT_THAT(client.finish(), ElementsAre());
}

// A client that does not wait for its replies, and a server that lags. Calls move any number of
// bytes, and at times none is seen. Request N has the status 400 + N % 100.
class RandomPipeline {
 public:
  RandomPipeline(unsigned seed, bool is_http) : dice_(seed), is_http_(is_http) {}

  void run(int steps) {
    for (; steps > 0; --steps) {
      for (size_t count = pick({0, 1, 1, 4}); count > 0; --count) {
        unsent_ += is_http_ ? fmt::format("GET /{} HTTP/1.1\r\nHost: a\r\n\r\n", asked)
                            : redis_words({"GET", std::to_string(asked)});
        ends_.push_back(sent_ + unsent_.size());
        ++asked;
      }
      move(pick({SIZE_MAX, SIZE_MAX, dice_() % 60}), pick({0, 1, 9}), pick({0, 7, 60, SIZE_MAX}));
    }
  }
  void drain() { move(SIZE_MAX, SIZE_MAX, SIZE_MAX); }

  ClientEnd client{false};
  bool is_seen = true;
  size_t asked = 0;

 private:
  size_t pick(std::initializer_list<size_t> choices) {
    return choices.begin()[dice_() % choices.size()];
  }

  void move(size_t written, size_t answered, size_t read) {
    if (is_seen) client.send(unsent_.substr(0, written), {.found_unread = !unread_.empty()});
    sent_ += std::min(written, unsent_.size());
    unsent_.erase(0, written);
    for (; answered > 0 && !ends_.empty() && ends_.front() <= sent_; --answered) {
      const size_t status = 400 + (asked - ends_.size()) % 100;
      unread_ += is_http_ ? fmt::format("HTTP/1.1 {} X\r\nContent-Length: 2\r\n\r\nno", status)
                          : fmt::format("-{}\r\n", status);
      ends_.pop_front();
    }
    if (is_seen) client.receive(unread_.substr(0, read));
    unread_.erase(0, read);
  }

  std::mt19937 dice_;
  bool is_http_;
  std::string unsent_, unread_;
  size_t sent_ = 0;
  std::deque<size_t> ends_;  // of the unanswered requests
};

TEST(Exchange, NoPairIsWrongAfterLossesAndAllAreBackAfterAPause) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    RandomPipeline pipeline(seed, seed % 2 == 0);
    for (int loss = 0; loss < 3; ++loss) {
      pipeline.is_seen = false;
      pipeline.run(5);
      pipeline.client.exchange.lose_track();
      pipeline.is_seen = true;
      pipeline.run(12);
    }
    pipeline.drain();
    const size_t first_sure = pipeline.asked;
    pipeline.run(10);
    pipeline.drain();
    size_t sure = 0;
    for (const std::string& outcome : pipeline.client.finish()) {
      if (!outcome.starts_with("GET ")) continue;
      const size_t number = std::stoul(outcome.substr(outcome.find_first_of("0123456789")));
      ASSERT_THAT(outcome, testing::EndsWith(fmt::format("= {}", 400 + number % 100))) << seed;
      sure += number >= first_sure;
    }
    ASSERT_EQ(sure, pipeline.asked - first_sure) << seed;
  }
}

TEST(Exchange, BytesThatOnlyLookLikeAProtocolAreNotShown) {
  ClientEnd client;
  client.send("GET my-secret\r\n");
  client.receive("VALUE 5\r\n");
  EXPECT_THAT(client.finish(), ElementsAre(" = answered"));
}

TEST(Exchange, NoMessageIsKeptWhole) {
  ClientEnd client(true, 1000);
  client.send("GET /" + std::string(1 << 20, 'a'));
  EXPECT_LT(client.exchange.kept_bytes(), 16 << 10);
  client.send(" HTTP/1.1\r\nCookie: " + std::string(1 << 20, 'a') + "\r\n\r\n");
  client.receive("HTTP/1.1 414 Long\r\nContent-Length: 0\r\n\r\n");
  EXPECT_THAT(client.finish(), ElementsAre(testing::EndsWith("aaa... = 414")));
}

TEST(Wording, AStatementThatMayHoldAPasswordEndsAtItsFirstString) {
  const auto text = [](std::string_view statement, SqlDialect dialect = SqlDialect::postgresql) {
    return statement_wording(statement, false, dialect).text;
  };
  EXPECT_EQ(text("select author from books where name = 'x'"),
            "select author from books where name = 'x'");
  EXPECT_EQ(text("/* it's */ create role r Password $a$x$a$ login"),
            "create role r Password ? ...");
  EXPECT_EQ(text("insert into u (name, pwd) values (E'a\\'', 'x')"),
            "insert into u (name, pwd) values (E? ...");
  EXPECT_EQ(text("update \"u\" set \"password\" = 1234"), "update \"u\" set \"password\" = ?");
  EXPECT_EQ(text("select dblink('postgres://u:x@h', '')"), "select dblink(? ...");
  EXPECT_EQ(text(" EXECUTE plan(7, 'x')"), "EXECUTE plan(?, ? ...");
  EXPECT_EQ(text("set password = \"x\"", SqlDialect::mysql), "set password = ?");
}

TEST(Wording, StatementsThatDifferInTheirValuesAreOfOneKind) {
  const auto kind = [](std::string_view statement) {
    return statement_wording(statement, false, SqlDialect::postgresql).kind;
  };
  EXPECT_EQ(kind("insert into t1 values (1, 'a'),\n (-2.5, 'it''s') /* 7 */"),
            "insert into t1 values (?) ");
  EXPECT_EQ(kind("select $1, $2 where n in (1,2,3)"), "select $1, $2 where n in (?)");
}

TEST(Wording, AUrlLosesItsSecrets) {
  EXPECT_THAT(http_wording("GET", "/v2/item/a7f/size?page=2&api_key=x&Password=x&to=/a?b=x", false),
              testing::FieldsAre("GET /v2/item/a7f/size?page=2&api_key=?&Password=?&to=?",
                                 "GET /v2/item/*/size", false));
  EXPECT_EQ(http_wording("GET", "http://bob:x@host:80/a;jsessionid=x", false).text,
            "GET http://host:80/a;jsessionid=?");
}

TEST(RequestTable, SlowKindsNeitherCrowdOutAFailureNorFillMemory) {
  const Connection connection{.peer = "server", .user = std::make_shared<Connection::User>()};
  RequestTable table;
  table.add({.protocol = "HTTP", .wording = {"GET /broken"}, .status = "500", .failed = true},
            connection, true);
  for (uint64_t index = 1; index <= 1000; ++index) {
    const std::string text = fmt::format("GET /{}", index);
    table.add({.protocol = "HTTP",
               .wording = {text, text},
               .end_ns = index * 1'000'000'000,
               .kept_bytes = 1 << 16},
              connection, true);
  }
  EXPECT_GT(table.evicted(), 0);
  using testing::HasSubstr;
  EXPECT_THAT(table.lines(2),
              ElementsAre(HasSubstr("TOOK"), HasSubstr("GET /1000"), HasSubstr("GET /broken"),
                          testing::ContainsRegex("999 +.others.")));
}

}  // namespace
}  // namespace pfx
