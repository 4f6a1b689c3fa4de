#include "pfx/cli/config.hpp"
#include "pfx/cli/option_table.hpp"
#include "pfx/cli/values.hpp"

namespace pfx {
namespace {

Option::Handler append_text(std::vector<std::string>& list) {
  return [&list](std::string_view value) { list.push_back(parse_text(value)); };
}

Option::Handler append_ids(std::vector<uint32_t>& list) {
  return [&list](std::string_view value) {
    for (const uint32_t id : parse_ids(value)) list.push_back(id);
  };
}

}  // namespace

void declare_scope_options(OptionTable& table, Config& config) {
  ScopeConfig& scope = config.scope;
  table.group("Target");
  table.value("--cgroup", "PATH", "trace a cgroup and those below it", append_text(scope.cgroups));
  table.value("--container", "NAME", "trace a container, by name or id",
              append_text(scope.containers));
  table.value("--container-of", "PID", "trace the container that holds a process",
              append_ids(scope.containers_of));
  table.value("--pod", "NAMESPACE/NAME", "trace a Kubernetes pod on this node",
              append_text(scope.pods));
  table.flag("--all", "trace every process on the machine", scope.all);
  table.value("--comm", "GLOB", "narrow --all or a cgroup to processes or threads of this name",
              append_text(scope.comm_globs));
  table.value("--uid", "USER[,USER]", "narrow --all or a cgroup to this user's processes",
              [&scope](std::string_view value) {
                const std::vector<std::string_view> users = split(value);
                if (users.empty()) throw BadValue("name a user, or give a number");
                scope.users.insert(scope.users.end(), users.begin(), users.end());
              });
  table.value("--exclude-pid", "PID[,PID]", "leave a process out of --all or a cgroup",
              append_ids(scope.excluded_pids));
  table.group("Tuning");
  table.flag("--check", "say whether this machine can trace, and what to change", scope.check);
}

void finish_scope_options(Config& config) {
  const ScopeConfig& scope = config.scope;
  if (scope.is_open_ended() || scope.check) config.has_target = true;
  if (scope.all && scope.selects_cgroups()) {
    throw Error("--all already covers every cgroup and container; give one or the other");
  }
  if (scope.check && !config.target.command.empty()) {
    throw Error("--check runs no command; leave one of them out");
  }
  const auto narrows = [&](bool given, const std::string& option) {
    if (!given || scope.is_open_ended()) return;
    throw Error(option + " narrows --all, --cgroup, --container or --pod; add one of them");
  };
  narrows(!scope.comm_globs.empty(), "--comm");
  narrows(!scope.users.empty(), "--uid");
  narrows(!scope.excluded_pids.empty(), "--exclude-pid");
}

}  // namespace pfx
