#include <fcntl.h>
#include <fnmatch.h>
#include <gmock/gmock.h>
#include <netinet/in.h>
#include <pty.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <random>

#include "pfx/base/error.hpp"
#include "pfx/base/unique_fd.hpp"
#include "pfx/capture/name_matcher.hpp"
#include "pfx/target/carriers.hpp"
#include "pfx/target/check.hpp"

namespace pfx {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Optional;

bool matches(const std::vector<pfx_name_matcher>& matchers, std::string_view name) {
  for (const pfx_name_matcher& matcher : matchers) {
    __u64 state = matcher.starts;
    for (const char byte : name) state = pfx_name_step(&matcher, state, byte);
    if (state & matcher.ends) return true;
  }
  return false;
}

TEST(NameGlobs, AgreeWithFnmatch) {
  const std::vector<std::string> elements = {
      "a", "b", "*", "?", "[a-b]", "[!a]", "[]a]", "\\*", "\xe9", "[[:digit:]b]", "]"};
  const std::vector<std::string> bytes = {"a", "a", "b", "*", "1", "]", "\xe9"};
  std::mt19937 random(1);
  const auto pick = [&](const std::vector<std::string>& pieces, size_t most) {
    std::string text;
    for (size_t left = random() % most + 1; left; --left) text += pieces[random() % pieces.size()];
    return text;
  };
  for (int round = 0; round < 200; ++round) {
    std::vector<std::string> globs(round % 20 + 1);
    for (std::string& glob : globs) glob = pick(elements, 7);
    const std::vector<pfx_name_matcher> matchers = compile_name_globs(globs);
    for (int attempt = 0; attempt < 200; ++attempt) {
      const std::string name = pick(bytes, 8);
      const auto fits = [&](auto& glob) { return fnmatch(glob.c_str(), name.c_str(), 0) == 0; };
      ASSERT_EQ(matches(matchers, name), std::ranges::any_of(globs, fits))
          << name << " against " << testing::PrintToString(globs);
    }
  }
}

TEST(NameGlobs, ALongNameIsCutAsTheKernelCutsIt) {
  EXPECT_TRUE(matches(compile_name_globs({"systemd-journald"}), "systemd-journal"));
  EXPECT_FALSE(matches(compile_name_globs({"systemd-journald"}), "systemd-journa"));
  EXPECT_THROW(compile_name_globs({"*systemd-journald"}), Error);
}

TEST(NameGlobs, SixteenOfTheLongestFit) {
  EXPECT_EQ(compile_name_globs({16, "123456789012345"}).size(), PFX_MAX_NAME_MATCHERS);
}

struct Channel {
  UniqueFd reading;
  UniqueFd writing;
};

Channel make_pipe() {
  int ends[2] = {-1, -1};
  EXPECT_EQ(pipe(ends), 0);
  return {UniqueFd(ends[0]), UniqueFd(ends[1])};
}

Channel make_terminal() {
  int master = -1;
  int slave = -1;
  EXPECT_EQ(openpty(&master, &slave, nullptr, nullptr, nullptr), 0);
  return {UniqueFd(master), UniqueFd(slave)};
}

Channel make_socket_pair() {
  int ends[2] = {-1, -1};
  EXPECT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
  return {UniqueFd(ends[0]), UniqueFd(ends[1])};
}

Channel make_loopback_connection() {
  const UniqueFd listener(socket(AF_INET, SOCK_STREAM, 0));
  UniqueFd client(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof address;
  EXPECT_TRUE(bind(listener.get(), generic, length) == 0 && listen(listener.get(), 1) == 0 &&
              getsockname(listener.get(), generic, &length) == 0 &&
              connect(client.get(), generic, length) == 0);
  return {std::move(client), UniqueFd(accept(listener.get(), nullptr, nullptr))};
}

class Carriers : public testing::Test {
 protected:
  ~Carriers() override {
    for (const pid_t child : children_) {
      kill(child, SIGKILL);
      waitpid(child, nullptr, 0);
    }
  }

  // Starts a process that holds just these, as descriptors 0, 1 and 2.
  void hold(const char* name, const UniqueFd& input, const UniqueFd& output = {},
            const UniqueFd& other = {}) {
    Channel ready = make_pipe();
    const pid_t child = fork();
    ASSERT_GE(child, 0);
    if (child == 0) {
      prctl(PR_SET_NAME, name);
      int next = 0;
      for (const UniqueFd* fd : {&input, &output, &other}) {
        close(next);
        dup2(fd->get(), next++);
      }
      dup2(ready.writing.get(), 3);
      closefrom(4);
      close(3);
      pause();
    }
    children_.push_back(child);
    ready.writing.reset();
    char unused = 0;
    EXPECT_EQ(read(ready.reading.get(), &unused, 1), 0);
  }

  static std::vector<std::string> carriers_of(const UniqueFd& output) {
    std::vector<std::string> names;
    const int fd = output.get();
    for (const Carrier& carrier : find_carriers(getpid(), {&fd, 1})) names.push_back(carrier.name);
    return names;
  }

  std::vector<pid_t> children_;
};

TEST_F(Carriers, AreTheReadersDownAPipelineAndNoOneElse) {
  const Channel first = make_pipe(), second = make_pipe(), aside = make_pipe();
  hold("one", first.reading, second.writing, aside.writing);
  hold("two", second.reading);
  hold("sibling", {}, first.writing);
  hold("driven by one", aside.reading);
  EXPECT_THAT(carriers_of(first.writing), ElementsAre("one", "two"));
}

TEST_F(Carriers, AreFollowedThroughTerminalsAndConnections) {
  const Channel pane = make_terminal(), login = make_terminal();
  const Channel network = make_loopback_connection(), journal = make_socket_pair();
  hold("shell", pane.writing, pane.writing);
  hold("tmux", pane.reading, {}, login.writing);
  hold("sshd", login.reading, {}, network.writing);
  hold("ssh", network.reading, journal.writing);
  hold("journald", journal.reading);
  EXPECT_THAT(carriers_of(pane.writing), ElementsAre("tmux", "sshd", "ssh", "journald"));
}

TEST_F(Carriers, OfAFileAreThoseThatOnlyReadIt) {
  std::string path = testing::TempDir() + "pfx-carriers-XXXXXX";
  const UniqueFd file(mkstemp(path.data()));
  hold("sibling", {}, file);
  hold("tail", UniqueFd(open(path.c_str(), O_RDONLY)));
  unlink(path.c_str());
  EXPECT_THAT(carriers_of(file), ElementsAre("tail"));
}

const Machine able{.release = "6.1.0-59-amd64",
                   .cpu = "x86_64",
                   .lockdown = "integrity",
                   .may_load = true,
                   .has_cgroup_v2 = true};

template <typename T, typename Value>
std::optional<std::string> failure_with(T Machine::*field, Value value) {
  Machine machine = able;
  machine.*field = value;
  return check_machine(machine, [] {}).failure;
}

TEST(Check, KernelsAreComparedByNumber) {
  for (const char* release : {"6.1", "6.12.3+deb12-amd64", "7.0.0-rc1", "10.0"}) {
    EXPECT_EQ(failure_with(&Machine::release, release), std::nullopt) << release;
  }
  for (const char* release : {"6.0.19", "5.15.0-91-generic"}) {
    EXPECT_THAT(failure_with(&Machine::release, release), Optional(HasSubstr("6.1 or later")));
  }
}

TEST(Check, EachObstacleHasItsOwnMessage) {
  EXPECT_THAT(failure_with(&Machine::cpu, "s390x"), Optional(HasSubstr("is s390x")));
  EXPECT_THAT(failure_with(&Machine::may_load, false), Optional(HasSubstr("sudo")));
  EXPECT_THAT(failure_with(&Machine::in_user_namespace, true), Optional(HasSubstr("namespace")));
  EXPECT_THAT(failure_with(&Machine::bpf_error, EPERM), Optional(HasSubstr("seccomp")));
  EXPECT_THAT(failure_with(&Machine::btf_error, ENOENT), Optional(HasSubstr("DEBUG_INFO_BTF")));
  EXPECT_THAT(failure_with(&Machine::btf_error, EACCES), Optional(HasSubstr("Permission denied")));
  EXPECT_THAT(failure_with(&Machine::lockdown, "confidentiality"), Optional(HasSubstr("lockdown")));
  EXPECT_EQ(failure_with(&Machine::has_cgroup_v2, false), std::nullopt);
}

TEST(Check, AFailedLoadFailsTheCheck) {
  const CheckReport report = check_machine(able, [] { throw Error("refused"); });
  EXPECT_EQ(report.failure, "refused");
  EXPECT_THAT(report.text, testing::EndsWith("refused\nThis machine cannot trace.\n"));
}

}  // namespace
}  // namespace pfx
