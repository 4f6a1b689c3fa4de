#include <fcntl.h>
#include <gmock/gmock.h>
#include <netinet/in.h>
#include <pty.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

#include "pfx/base/unique_fd.hpp"
#include "pfx/target/carriers.hpp"

namespace pfx {
namespace {

using testing::ElementsAre;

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

}  // namespace
}  // namespace pfx
