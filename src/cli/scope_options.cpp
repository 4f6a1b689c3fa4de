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
  table.group("Tuning");
  table.flag("--check", "say whether this machine can trace, and what to change", scope.check);
}

void finish_scope_options(Config& config) {
  const ScopeConfig& scope = config.scope;
  if (scope.is_open_ended() || scope.check) config.has_target = true;
}

}  // namespace pfx
