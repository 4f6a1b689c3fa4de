#include "pfx/target/check.hpp"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "pfx/base/error.hpp"
#include "pfx/base/files.hpp"
#include "pfx/base/task_stat.hpp"
#include "pfx/base/unique_fd.hpp"
#include "pfx/base/words.hpp"
#include "pfx/target/cgroup.hpp"
#include "pfx/target/missing_features.hpp"

namespace pfx {
namespace {

using Level = Finding::Level;

constexpr const char* btf_path = "/sys/kernel/btf/vmlinux";
// The kernel gives its first namespaces fixed inode numbers.
constexpr ino_t first_user_namespace = 0xeffffffd;
constexpr ino_t first_pid_namespace = 0xeffffffc;

bool in_first_namespace(const char* link, ino_t first) {
  struct stat status {};
  return stat(link, &status) != 0 || status.st_ino == first;
}

// The file reads "none [integrity] confidentiality". A container does not have it.
std::string lockdown_mode() {
  if (kernel_memory_is_closed()) return "confidentiality";
  const std::string modes = read_file("/sys/kernel/security/lockdown").value_or("[allows tracing]");
  const size_t start = modes.find('[') + 1;
  return modes.substr(start, modes.find(']') - start);
}

int try_bpf() {
  const UniqueFd fd(bpf_map_create(BPF_MAP_TYPE_ARRAY, nullptr, 4, 4, 1, nullptr));
  return fd ? 0 : errno;
}

Finding assess_cpu(const Machine& machine) {
  if (machine.cpu == "x86_64" || machine.cpu == "aarch64") return {Level::ok, "cpu", machine.cpu};
  return {Level::fatal, "cpu",
          fmt::format("this machine is {}; tracing needs an x86_64 or arm64 host",
                      printable(machine.cpu))};
}

// The release says nothing: distributions backport BPF to kernels with much older numbers.
Finding assess_kernel(const Machine& machine) {
  const std::string name = "Linux " + printable(machine.release);
  if (machine.missing_features.empty()) return {Level::ok, "kernel", name};
  return {Level::fatal, "kernel",
          fmt::format("{} lacks {}; boot Linux 6.1 or later, or a kernel with its BPF, built with "
                      "CONFIG_BPF_EVENTS=y and CONFIG_FTRACE_SYSCALLS=y",
                      name, fmt::join(machine.missing_features, ", "))};
}

Finding assess_privilege(const Machine& machine) {
  const auto fatal = [](std::string text) {
    return Finding{Level::fatal, "privilege", std::move(text)};
  };
  if (machine.in_user_namespace) {
    return fatal(
        "loading BPF needs root, or CAP_BPF and CAP_PERFMON, outside any user namespace; run it "
        "on the host, or in a rootful container with --userns=host");
  }
  if (!machine.may_load) {
    return fatal(
        "loading BPF needs root, or CAP_BPF and CAP_PERFMON; run it with sudo, or give its "
        "container --cap-add BPF --cap-add PERFMON");
  }
  if (machine.bpf_error == ENOSYS) {
    return fatal("the bpf syscall is missing; allow it in seccomp, or set CONFIG_BPF_SYSCALL=y");
  }
  if (machine.bpf_error) {
    return fatal(
        fmt::format("the bpf syscall is refused ({}); allow it in the seccomp, SELinux or "
                    "AppArmor policy",
                    std::strerror(machine.bpf_error)));
  }
  if (machine.may_read_processes) return {Level::ok, "privilege", "may load BPF"};
  return {Level::note, "privilege",
          "may load BPF; symbols of other users' processes need CAP_SYS_PTRACE too"};
}

Finding assess_btf(const Machine& machine) {
  if (!machine.btf_error) return {Level::ok, "btf", btf_path};
  if (machine.btf_error == ENOENT) {
    return {Level::fatal, "btf",
            fmt::format("the kernel's BTF is missing at {}; mount /sys, or boot a kernel built "
                        "with CONFIG_DEBUG_INFO_BTF=y",
                        btf_path)};
  }
  return {Level::fatal, "btf",
          fmt::format("cannot read the kernel's BTF at {}: {}; run as root, with /sys unmasked",
                      btf_path, std::strerror(machine.btf_error))};
}

Finding assess_lockdown(const Machine& machine) {
  if (machine.lockdown != "confidentiality") return {Level::ok, "lockdown", machine.lockdown};
  return {Level::fatal, "lockdown",
          "kernel lockdown is at 'confidentiality', which keeps BPF from reading the kernel; boot "
          "with lockdown=integrity"};
}

Finding assess_pids(const Machine& machine) {
  if (!machine.proc_is_own) {
    return {Level::note, "pids",
            "/proc is missing or of another pid namespace; mount this one's, for ABIs and symbols"};
  }
  if (machine.in_host_pid_namespace) return {Level::ok, "pids", "every process is in sight"};
  return {Level::note, "pids",
          "only this pid namespace and those below it are in sight; for more, use --pid=host"};
}

Finding assess_cgroups(const Machine& machine) {
  if (machine.has_cgroup_v2) return {Level::ok, "cgroups", machine.has_cgroup_v1 ? "hybrid" : "v2"};
  if (machine.has_cgroup_v1) return {Level::ok, "cgroups", "v1"};
  return {Level::note, "cgroups", "none is mounted; to trace containers, mount /sys/fs/cgroup"};
}

int btf_error() {
  const UniqueFd file(open(btf_path, O_RDONLY | O_CLOEXEC));
  uint16_t magic = 0;
  const ssize_t length = file ? read(file.get(), &magic, sizeof magic) : -1;
  if (length < 0) return errno;
  return magic == 0xeb9f ? 0 : ENODATA;
}

}  // namespace

Machine inspect_machine() {
  utsname names{};
  uname(&names);
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {};
  syscall(SYS_capget, &header, sets);
  const auto can = [&](int capability) {
    return (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability)) != 0;
  };

  Machine machine{.release = names.release, .cpu = names.machine};
  machine.btf_error = btf_error();
  machine.lockdown = lockdown_mode();
  machine.may_load = can(CAP_SYS_ADMIN) || (can(CAP_BPF) && can(CAP_PERFMON));
  machine.may_read_processes = can(CAP_SYS_PTRACE);
  machine.in_user_namespace = !in_first_namespace("/proc/self/ns/user", first_user_namespace);
  machine.bpf_error = try_bpf();
  if (machine.may_load && !machine.in_user_namespace && !machine.bpf_error && !machine.btf_error) {
    machine.missing_features = missing_kernel_features();
  } else if (prctl(PR_CAPBSET_READ, CAP_BPF) < 0 && errno == EINVAL) {
    machine.missing_features = {"CAP_BPF"};  // so the remedy is not to grant it
  }
  machine.in_host_pid_namespace = in_first_namespace("/proc/self/ns/pid", first_pid_namespace);
  machine.proc_is_own = proc_is_own();
  for (const Hierarchy& hierarchy : CgroupTree().hierarchies()) {
    (hierarchy.id ? machine.has_cgroup_v1 : machine.has_cgroup_v2) = true;
  }
  return machine;
}

std::vector<Finding> assess(const Machine& machine) {
  return {assess_cpu(machine),    assess_kernel(machine),   assess_privilege(machine),
          assess_btf(machine),    assess_lockdown(machine), assess_pids(machine),
          assess_cgroups(machine)};
}

std::optional<std::string> diagnose_machine() {
  return check_machine(inspect_machine(), [] { return std::vector<Finding>(); }).failure;
}

CheckReport check_machine(const Machine& machine,
                          const std::function<std::vector<Finding>()>& load) {
  CheckReport report;
  const auto add = [&](const Finding& finding) {
    constexpr const char* labels[] = {"ok", "note", "FAIL"};
    report.text += fmt::format("{:<5} {:<10} {}\n", labels[static_cast<int>(finding.level)],
                               finding.topic, finding.text);
    if (finding.level == Level::fatal && !report.failure) report.failure = finding.text;
  };
  for (const Finding& finding : assess(machine)) add(finding);
  if (!report.failure) {
    try {
      const std::vector<Finding> loaded = load();
      add({Level::ok, "bpf", "the programs load and attach"});
      std::ranges::for_each(loaded, add);
    } catch (const Error& error) {
      add({Level::fatal, "bpf", error.what()});
    }
  }
  report.text += report.failure ? "This machine cannot trace.\n" : "This machine can trace.\n";
  return report;
}

}  // namespace pfx
