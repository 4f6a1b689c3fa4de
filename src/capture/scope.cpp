#include "pfx/capture/scope.hpp"

#include <bpf/btf.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <memory>
#include <span>

#include "pfx/base/error.hpp"
#include "pfx/capture/name_matcher.hpp"

namespace pfx {
namespace {

// The order of controllers depends on the kernel's configuration, which its BTF records.
uint32_t controller_index(const std::string& controller) {
  const std::unique_ptr<btf, void (*)(btf*)> types(btf__load_vmlinux_btf(), btf__free);
  const int id = types ? btf__find_by_name_kind(types.get(), "cgroup_subsys_id", BTF_KIND_ENUM) : 0;
  if (id <= 0) return PFX_NO_CONTROLLER;
  const btf_type* type = btf__type_by_id(types.get(), id);
  const std::string wanted = (controller == "blkio" ? "io" : controller) + "_cgrp_id";
  for (const auto& value : std::span(btf_enum(type), btf_vlen(type))) {
    if (wanted == btf__name_by_offset(types.get(), value.name_off)) return value.val;
  }
  return PFX_NO_CONTROLLER;
}

// Copies a list into one of the kernel's arrays, and returns its length.
template <typename T, typename Slot, size_t limit>
__u32 fill(Slot (&slots)[limit], const std::vector<T>& values, std::string_view what,
           std::string_view remedy) {
  if (values.size() > limit) {
    throw Error(fmt::format("too many {}: the limit is {}; {}", what, limit, remedy));
  }
  std::ranges::copy(values, slots);
  return static_cast<__u32>(values.size());
}

void add_cgroups(pfx_scope& result, const std::vector<Cgroup>& cgroups) {
  std::map<uint32_t, std::vector<const Cgroup*>> by_hierarchy;
  for (const Cgroup& group : cgroups) by_hierarchy[group.hierarchy.id].push_back(&group);
  std::vector<pfx_cgroup_set> v1;
  for (const auto& [hierarchy, groups] : by_hierarchy) {
    std::vector<uint64_t> ids;
    for (const Cgroup* group : groups) ids.push_back(group->id);
    std::ranges::sort(ids);
    pfx_cgroup_set& set = hierarchy ? v1.emplace_back() : result.v2;
    set.count = fill(set.ids, ids, "cgroups", "name a common parent");
    set.hierarchy = hierarchy;
    if (hierarchy) set.controller = controller_index(groups.front()->hierarchy.controller);
  }
  result.v1_count = fill(result.v1, v1, "cgroup v1 hierarchies", "name groups of one controller");
}

}  // namespace

uint32_t own_pid_namespace() {
  struct stat status {};
  if (stat("/proc/self/ns/pid", &status) != 0) {
    throw system_error("cannot read /proc/self/ns/pid", errno,
                       "mount this pid namespace's proc filesystem on /proc");
  }
  return static_cast<uint32_t>(status.st_ino);
}

pfx_scope kernel_scope(const Scope& scope) {
  pfx_scope result{};
  add_cgroups(result, scope.cgroups);
  const std::vector<pfx_name_matcher> matchers = compile_name_globs(scope.name_globs);
  if (matchers.size() > PFX_MAX_NAME_MATCHERS) {
    throw Error("too many --comm patterns: 16 always fit; merge some with '*' or '[...]'");
  }
  std::ranges::copy(matchers, result.names);
  result.name_count = static_cast<__u32>(matchers.size());
  result.uid_count = fill(result.uids, scope.uids, "users", "leave out --uid");
  result.naming_hierarchy = scope.naming_hierarchy;
  result.all = scope.all;
  result.open_ended = scope.is_open_ended();
  result.pid_namespace = own_pid_namespace();
  result.by_pid = scope.launched_pid != 0 || !scope.pids.empty();
  result.by_tid = !scope.tids.empty();
  result.follow = scope.follow;
  return result;
}

}  // namespace pfx
