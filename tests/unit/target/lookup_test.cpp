// Cgroup trees and tools' answers, laid out as each runtime documents them.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <filesystem>
#include <fstream>

#include "pfx/base/error.hpp"
#include "pfx/base/files.hpp"
#include "pfx/target/container.hpp"
#include "pfx/target/selection.hpp"
#include "pfx/target/unit.hpp"

namespace pfx {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

std::string id(std::string_view prefix) { return fmt::format("{:7<64}", prefix); }

template <typename... Parts>
auto fails_with(Parts... parts) {
  return ThrowsMessage<Error>(AllOf(Not(HasSubstr("\n")), HasSubstr(parts)...));
}

class Lookup : public testing::Test {
 protected:
  Lookup() {
    root_ = fs::canonical(testing::TempDir()) / "pfx-lookup-XXXXXX";
    mkdtemp(root_.data());
    append("/proc/self/cgroup", "4:cpu,cpuacct:/\n3:pids:/\n1:name=systemd:/\n0::/\n");
    setenv("PATH", (root_ + "/bin").c_str(), 1);
  }
  ~Lookup() override { fs::remove_all(root_); }

  void append(const std::string& path, const std::string& text) {
    fs::create_directories(fs::path(root_ + path).parent_path());
    std::ofstream(root_ + path, std::ios::app) << text;
  }
  uint64_t make(const std::string& folder) {
    fs::create_directories(root_ + folder);
    struct stat status {};
    stat((root_ + folder).c_str(), &status);
    return status.st_ino;
  }
  uint64_t group(const std::string& path) { return make("/sys/fs/cgroup" + path); }
  // Without controllers it is v2.
  void mount(const std::string& folder = "", const std::string& controllers = "",
             const std::string& top = "/") {
    group(folder);
    struct stat status {};
    stat(root_.c_str(), &status);
    append("/proc/self/mountinfo",
           fmt::format("30 20 {}:{} {} /sys/fs/cgroup{} rw shared:9 - {} none rw,{}\n",
                       major(status.st_dev), minor(status.st_dev), top, folder,
                       controllers.empty() ? "cgroup2" : "cgroup", controllers));
  }
  void mount_v1() {
    mount("/systemd", "xattr,name=systemd");
    mount("/cpu,cpuacct", "cpu,cpuacct");
    mount("/pids", "pids");
  }
  void tool(const std::string& name, const std::string& script) {
    append("/bin/" + name,
           fmt::format("#!/bin/sh\necho \"$*\" >>{}/{}.asked\n{}\n", root_, name, script));
    fs::permissions(root_ + "/bin/" + name, fs::perms::owner_all);
  }
  std::string asked(const std::string& name) {
    return read_file(fmt::format("{}/{}.asked", root_, name)).value_or("");
  }

  Cgroup path(const std::string& text) { return CgroupTree(root_).find(text); }
  Cgroup container(const std::string& text) {
    return find_container(CgroupTree(root_), cli_, text);
  }
  Cgroup container_of(uint32_t pid) { return find_container_of(CgroupTree(root_), pid, warnings_); }
  Cgroup pod(const std::string& text) { return find_pod(CgroupTree(root_), cli_, text); }

  std::string root_;
  RuntimeCli cli_;
  std::vector<std::string> warnings_;
};

TEST_F(Lookup, APathIsAFolderOrStartsAtTheMount) {
  mount();
  const uint64_t service = group("/system.slice/a b.service");
  fs::create_directory_symlink(root_ + "/sys/fs/cgroup/system.slice", root_ + "/link");
  for (const std::string& spelling : std::vector<std::string>{
           "system.slice/a b.service", "/system.slice//a b.service/", root_ + "/link/a b.service",
           root_ + "/sys/fs/cgroup/system.slice/a b.service"}) {
    EXPECT_EQ(path(spelling).id, service) << spelling;
    EXPECT_EQ(path(spelling).name, "/system.slice/a b.service");
  }
  EXPECT_EQ(path("/").id, group(""));
}

TEST_F(Lookup, APathThatIsNoGroupIsNeverWidened) {
  mount();
  append("/sys/fs/cgroup/a/cgroup.procs", "");
  for (const char* spelling : {"a/missing", "a/cgroup.procs", "a/../..", "/usr", "new\nline"}) {
    EXPECT_THAT([&] { path(spelling); }, fails_with("is not a cgroup")) << spelling;
  }
}

TEST_F(Lookup, WithoutAMountTheErrorSaysSo) {
  EXPECT_THAT([&] { path("a"); }, fails_with("no cgroup file system is mounted"));
  EXPECT_THAT([&] { container("a"); }, fails_with("no cgroup file system is mounted"));
}

TEST_F(Lookup, AV1PathKeepsItsHierarchy) {
  mount_v1();
  for (const char* folder : {"/systemd/a", "/cpu,cpuacct/a", "/pids/a"}) group(folder);
  const auto hierarchy = [&](const char* text) {
    return std::pair(path(text).hierarchy.id, path(text).hierarchy.controller);
  };
  EXPECT_THAT(hierarchy("/a"), testing::Pair(3, "pids"));
  EXPECT_THAT(hierarchy("cpu,cpuacct/a"), testing::Pair(4, "cpu"));
  EXPECT_THAT(hierarchy("systemd/a"), testing::Pair(1, ""));
}

TEST_F(Lookup, EveryRuntimesLayoutIsFoundWithoutItsDaemon) {
  mount();
  tool("docker", "exit 1");
  const char* layouts[] = {
      "/system.slice/docker-{}.scope",
      "/docker/{}",
      "/user.slice/user-1000.slice/user@1000.service/user.slice/docker-{}.scope",
      "/machine.slice/libpod-{}.scope",
      "/libpod_parent/libpod-{}",
      "/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-{}.scope",
      "/system.slice/nerdctl-{}.scope",
      "/default/{}",
      "/kubepods.slice/kubepods-pod1.slice/cri-containerd-{}.scope",
      "/system.slice/containerd.service/kubepods-pod1.slice:cri-containerd:{}",
      "/kubepods/burstable/pod1/{}",
      "/kubepods.slice/kubepods-pod1.slice/crio-{}.scope",
      "/kubepods/besteffort/pod1/crio-{}",
  };
  int number = 100;
  for (const char* layout : layouts) {
    const std::string full = id(fmt::format("abc{}", number++));
    const std::string own = fmt::format(fmt::runtime(layout), full);
    const uint64_t expected = group(own);
    group(own + "/container");
    group(fmt::format("/crio-conmon-{}.scope", full));
    group(fmt::format("/libpod-conmon-{}.scope", full));
    for (const std::string& spelling :
         {full, full.substr(0, 6), "ABC" + full.substr(3, 9), "containerd://" + full}) {
      EXPECT_EQ(container(spelling).id, expected) << layout;
    }
    EXPECT_EQ(container(full).name, full.substr(0, 12));
  }
  EXPECT_EQ(asked("docker"), "");
}

TEST_F(Lookup, OnAHybridHostAContainerIsFoundWhereItHasAGroup) {
  mount_v1();
  mount("/unified");
  const uint64_t only_v1 = group("/pids/docker/" + id("a"));
  group("/cpu,cpuacct/docker/" + id("a"));
  group("/pids/docker/" + id("b"));
  const uint64_t both = group("/unified/docker/" + id("b"));
  append("/proc/70/cgroup", "3:pids:/docker/" + id("a") + "\n0::/\n");
  EXPECT_EQ(container("a").id, only_v1);
  EXPECT_EQ(container("b").id, both);
  EXPECT_EQ(container_of(70).id, only_v1);
}

TEST_F(Lookup, NoMatchOrSeveralListsTheCandidates) {
  mount();
  EXPECT_THAT([&] { container("web"); }, fails_with("the cgroup tree shows none"));
  for (const char* prefix : {"ab1", "ab2", "cd"}) group("/docker/" + id(prefix));
  EXPECT_THAT([&] { container("ab"); }, fails_with("ambiguous", ": ab1777777777, ab2777777777"));
  tool("docker", "printf 'Error: No such container\\033\\n' >&2; exit 1");
  EXPECT_THAT([&] { container("web"); }, fails_with("ab1777777777, ab2777777777, cd7777777777",
                                                    "[docker: Error: No such container\\033]"));
}

TEST_F(Lookup, ANameIsPutToEachRuntime) {
  mount();
  const uint64_t expected = group("/docker/" + id("1"));
  for (const char* name : {"docker", "podman", "nerdctl", "crictl"}) {
    tool(name, "echo " + id("1"));
    EXPECT_EQ(container("/my.web").id, expected) << name;
    EXPECT_EQ(container("my.web").name, "my.web");
    fs::remove(root_ + "/bin/" + name);
  }
  EXPECT_THAT(asked("docker"), HasSubstr("container inspect --format {{.Id}} my.web\n"));
  EXPECT_THAT(asked("crictl"), HasSubstr("--name ^my\\.web$\n"));
}

TEST_F(Lookup, ANameBeatsAnIdThatStartsAlike) {
  mount();
  group("/docker/" + id("db"));
  const uint64_t named = group("/docker/" + id("1"));
  tool("docker", "echo " + id("1"));
  EXPECT_EQ(container("db").id, named);
}

TEST_F(Lookup, ANameInTwoRuntimesIsAmbiguous) {
  mount();
  group("/docker/" + id("1"));
  tool("docker", "echo " + id("1"));
  tool("podman", "echo " + id("2"));
  EXPECT_EQ(container("web").path, "/docker/" + id("1"));
  group("/libpod_parent/libpod-" + id("2"));
  EXPECT_THAT([&] { container("web"); }, fails_with("ambiguous", "177777777777", "277777777777"));
}

TEST_F(Lookup, AStoppedContainerIsSaidToBeStopped) {
  mount();
  tool("docker", "echo " + id("1"));
  EXPECT_THAT([&] { container("web"); }, fails_with("'web' (177777777777) is not running"));
}

TEST_F(Lookup, AHungOrEndlessToolIsGivenUpOn) {
  mount();
  tool("docker", "/bin/sleep 1000");
  tool("podman", "exec /usr/bin/yes");
  cli_ = RuntimeCli(200);
  EXPECT_THAT([&] { container("web"); }, fails_with("[docker: no answer in 0.2 s]", "[podman: "));
}

TEST_F(Lookup, ACtrTaskIsFoundByItsPid) {
  mount();
  const uint64_t expected = group("/default/redis");
  append("/sys/fs/cgroup/default/redis/cgroup.procs", "4242\n");
  append("/sys/fs/cgroup/aaa/redis/cgroup.procs", "42\n");
  tool("ctr", "printf 'TASK     PID     STATUS\\nredis    4242    RUNNING\\n'");
  EXPECT_EQ(container("redis").id, expected);
}

TEST_F(Lookup, AProcessLeadsToItsInnermostContainer) {
  mount();
  const std::string inner = "/docker/" + id("1") + "/docker/" + id("2");
  group(inner + "/init.scope");
  append("/proc/70/cgroup", "0::" + inner + "/init.scope\n");
  EXPECT_EQ(container_of(70).id, group(inner));
  EXPECT_THAT(warnings_, testing::IsEmpty());
}

TEST_F(Lookup, AProcessIsFoundFromAnotherCgroupNamespace) {
  mount("", "", "/../..");
  const std::string scope = "docker-" + id("1") + ".scope";
  append("/sys/fs/cgroup/system.slice/" + scope + "/cgroup.procs", "7\n70\n");
  append("/proc/70/cgroup", "0::/../" + scope + "\n");
  EXPECT_EQ(container_of(70).id, group("/system.slice/" + scope));
}

TEST_F(Lookup, AProcessInNoContainerNeverGivesTheRootOrTheTracersSession) {
  mount();
  group("/session");
  append(fmt::format("/proc/{}/cgroup", getpid()), "0::/session\n");
  append("/proc/70/cgroup", "0::/\n");
  append("/proc/71/cgroup", "0::/session\n");
  append("/proc/72/cgroup", "0::/lxc.payload.web\n");
  EXPECT_THAT([&] { container_of(70); }, fails_with("not in a container", "-f -p 70"));
  EXPECT_THAT([&] { container_of(71); }, fails_with("not in a container"));
  const uint64_t lxc = group("/lxc.payload.web");
  EXPECT_EQ(container_of(72).id, lxc);
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("tracing cgroup /lxc.payload.web")));
}

TEST_F(Lookup, APodIsFoundByItsLogFolder) {
  mount();
  const uint64_t with_systemd = group(
      "/kubepods.slice/kubepods-burstable.slice/"
      "kubepods-burstable-pod11111111_2222_3333_4444_555555555555.slice");
  const uint64_t is_static = group("/kubepods/pod0123456789abcdef0123456789abcdef");
  make("/var/log/pods/shop_web-0_11111111-2222-3333-4444-555555555555");
  make("/var/log/pods/shop_web-0_99999999-2222-3333-4444-555555555555");
  make("/host/var/log/pods/kube-system_etcd-node.a_0123456789abcdef0123456789abcdef");
  EXPECT_EQ(pod("shop/web-0").id, with_systemd);
  EXPECT_EQ(pod("kube-system/etcd-node.a").id, is_static);
  EXPECT_THAT([&] { pod("shop/web"); }, fails_with("kube-system/etcd-node.a, shop/web-0"));

  group("/kubepods/pod99999999-2222-3333-4444-555555555555");
  EXPECT_THAT([&] { pod("shop/web-0"); }, fails_with("ambiguous", "pod99999999", "pod11111111"));
}

TEST_F(Lookup, APodIsFoundByItsSandbox) {
  mount();
  const std::string own = "/kubepods/besteffort/pod11111111-2222-3333-4444-555555555555";
  group(own + "/" + id("5"));
  tool("crictl", "echo " + id("5") + "; echo " + id("6"));
  EXPECT_EQ(pod("shop/web").id, group(own));
  EXPECT_THAT(asked("crictl"), HasSubstr("--namespace ^shop$ --name ^web$"));
}

TEST_F(Lookup, TheMachinesUnitBeatsThoseOfUsersAndContainers) {
  mount();
  const auto unit = [&](const char* name) { return find_unit(CgroupTree(root_), name).id; };
  EXPECT_THAT([&] { unit("nginx"); }, fails_with("shows none", "--tree"));
  const uint64_t users = group("/user.slice/user-7.slice/user@7.service/app.slice/nginx.service");
  EXPECT_EQ(unit("nginx"), users);
  group("/machine.slice/libpod-1.scope/system.slice/nginx.service");
  EXPECT_THAT([&] { unit("nginx"); }, fails_with("ambiguous", "user@7.service", "libpod-1"));
  const uint64_t machines = group("/system.slice/nginx.service");
  EXPECT_EQ(unit("nginx.service"), machines);
  EXPECT_EQ(unit("user-7.slice"), group("/user.slice/user-7.slice"));
  const uint64_t escaped = group("/system.slice/_cpu.service");
  EXPECT_EQ(unit("cpu"), escaped);
  group("/system.slice/system-postgresql.slice/postgresql@15-main.service");
  EXPECT_THAT([&] { unit("postgresql"); }, fails_with("postgresql@15-main.service"));
  EXPECT_THAT([&] { unit("ngnix"); }, fails_with("did you mean nginx.service?"));
}

TEST_F(Lookup, GroupsAreNamedAlsoWhenMadeLater) {
  mount();
  const uint64_t web = group("/docker/" + id("1"));
  const uint64_t service = group("/system.slice/cron.service");
  tool("docker", "echo " + id("1"));
  const CgroupTree tree(root_);
  const SelectedCgroups scope =
      find_cgroups({.cgroups = {"system.slice", "/system.slice/"}, .containers = {"web"}}, tree);
  EXPECT_EQ(scope.description(), "web, /system.slice");
  ContainerNames names(scope, tree);
  EXPECT_EQ(names.name_of(web).name, "web");
  EXPECT_EQ(names.name_of(group("/docker/" + id("1") + "/nested")).name, "web");
  EXPECT_EQ(names.name_of(group("/docker/" + id("2"))).name, "277777777777");
  EXPECT_EQ(names.name_of(service).name, "/system.slice/cron.service");
  EXPECT_EQ(names.name_of(group("/user.slice")).name, "");

  fs::remove_all(root_ + "/sys/fs/cgroup/docker");
  EXPECT_FALSE(scope.all_removed());
  fs::remove_all(root_ + "/sys/fs/cgroup/system.slice");
  EXPECT_TRUE(scope.all_removed());
  EXPECT_EQ(names.name_of(web).name, "web");
}

}  // namespace
}  // namespace pfx
