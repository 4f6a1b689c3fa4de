#include "pfx/target/container.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <unordered_set>

#include "pfx/base/error.hpp"
#include "pfx/base/files.hpp"
#include "pfx/base/words.hpp"

namespace pfx {
namespace {

constexpr size_t id_digits = 64;
constexpr size_t short_id_digits = 12;
// Shorter than this, hex may well be a name, such as "db" or "cache".
constexpr size_t unmistakable_id_digits = 6;
constexpr size_t longest_name = 253;
constexpr size_t most_candidates = 12;

bool is_hex(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

// What every runtime allows, which also keeps a name from being taken for an option.
bool is_name(std::string_view text) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) || c == '_' || c == '.' || c == '-';
  };
  return !text.empty() && text.size() <= longest_name && text.front() != '-' &&
         std::all_of(text.begin(), text.end(), allowed);
}

// Kubernetes prints "containerd://ID", and Docker "/name".
std::string_view without_decoration(std::string_view text) {
  if (const size_t scheme = text.find("://"); scheme != std::string_view::npos) {
    text.remove_prefix(scheme + 3);
  }
  if (text.starts_with('/')) text.remove_prefix(1);
  const std::vector<std::string_view> lines = split(text, "\n");
  return lines.size() == 1 ? lines.front() : text;
}

std::optional<Container> as_container(Cgroup group) {
  std::string id(container_id_in(group.last_component()));
  if (id.empty()) return std::nullopt;
  group.name = id.substr(0, short_id_digits);
  return Container{std::move(id), std::move(group)};
}

std::vector<std::string> ids_named(RuntimeCli& cli, const std::string& name) {
  const std::vector<std::string> questions[] = {
      {"docker", "container", "inspect", "--format", "{{.Id}}", name},
      {"podman", "container", "inspect", "--format", "{{.Id}}", name},
      {"nerdctl", "container", "inspect", "--format", "{{.ID}}", name},
      {"crictl", "ps", "--quiet", "--no-trunc", "--name", whole_match(name)},
  };
  std::vector<std::string> ids;
  for (const std::vector<std::string>& question : questions) {
    const std::string answer = cli.ask(question).value_or("");
    for (const std::string_view id : split(answer, " \n")) {
      if (id.size() == id_digits && is_hex(id)) ids.emplace_back(id);
    }
  }
  return ids;
}

// containerd's own tool lets the user choose the id, so the tree alone cannot tell it from a group.
std::optional<Container> find_ctr_task(const CgroupTree& tree, RuntimeCli& cli,
                                       const std::string& name) {
  const std::string table = cli.ask({"ctr", "tasks", "list"}).value_or("");
  for (const std::string_view line : split(table, "\n")) {
    const std::vector<std::string_view> row = split(line, " \t");  // TASK PID STATUS
    if (row.size() < 3 || row[0] != name || row[2] == "STOPPED") continue;
    for (const Hierarchy& hierarchy : tree.hierarchies()) {
      for (Cgroup& group : tree.groups_in(hierarchy)) {
        // The name too, because the daemon's pids may be of another namespace.
        if (group.last_component().find(name) != std::string_view::npos &&
            group.has_process(row[1])) {
          return Container{name, std::move(group)};
        }
      }
    }
  }
  return std::nullopt;
}

// With enough digits to tell them apart.
std::string list_ids(const std::vector<Container>& containers) {
  std::vector<std::string> names;
  std::unordered_set<std::string> distinct;
  for (const Container& each : containers) distinct.insert(each.id.substr(0, short_id_digits));
  const size_t digits = distinct.size() == containers.size() ? short_id_digits : id_digits;
  names.reserve(containers.size());
  for (const Container& each : containers) names.push_back(each.id.substr(0, digits));
  return list_candidates(names);
}

Error no_such_container(const std::string& name, const std::vector<Container>& running,
                        const RuntimeCli& cli) {
  const std::string remedy =
      running.empty()
          ? "the cgroup tree shows none: start it, or mount the host's /sys/fs/cgroup here"
          : "give the id of one that is: " + list_ids(running);
  return Error{
      fmt::format("no container {} is running; {}{}", in_quotes(name), remedy, cli.complaints())};
}

}  // namespace

// systemd's drivers make docker-ID.scope, libpod-ID.scope, crio-ID.scope, cri-containerd-ID.scope
// and SLICE:RUNTIME:ID. The cgroupfs drivers make ID, libpod-ID and crio-ID.
std::string_view container_id_in(std::string_view folder_name) {
  if (folder_name.ends_with(".scope")) folder_name.remove_suffix(6);
  if (folder_name.size() < id_digits) return {};
  const std::string_view prefix = folder_name.substr(0, folder_name.size() - id_digits);
  const std::string_view id = folder_name.substr(prefix.size());
  const bool delimited = prefix.empty() || prefix.ends_with('-') || prefix.ends_with(':');
  // The monitor of a container has the container's id, but is outside it.
  return delimited && is_hex(id) && !prefix.ends_with("conmon-") ? id : std::string_view();
}

std::vector<Container> list_containers(const CgroupTree& tree) {
  std::vector<Container> containers;
  std::unordered_set<std::string> seen;
  for (const Hierarchy& hierarchy : tree.hierarchies()) {
    for (Cgroup& group : tree.groups_in(hierarchy)) {
      auto container = as_container(std::move(group));
      if (container && seen.insert(container->id).second) containers.push_back(*container);
    }
  }
  return containers;
}

std::optional<Container> container_around(const Cgroup& group) {
  for (std::optional<Cgroup> step = group; step; step = step->parent()) {
    if (auto container = as_container(*step)) return container;
  }
  return std::nullopt;
}

std::string list_candidates(const std::vector<std::string>& names) {
  const std::vector<std::string_view> shown(
      names.begin(), names.begin() + std::min(names.size(), most_candidates));
  std::string text = printable(join(shown, ", "));
  if (shown.size() < names.size()) text += fmt::format(" and {} more", names.size() - shown.size());
  return text;
}

Cgroup find_container(const CgroupTree& tree, RuntimeCli& cli, std::string_view name_or_id) {
  const std::string name(without_decoration(name_or_id));
  if (!is_name(name)) {
    throw Error(fmt::format("{} is not a container's name or id; for a path, use --cgroup",
                            in_quotes(name_or_id)));
  }
  tree.require_mounts();
  const std::vector<Container> running = list_containers(tree);
  const std::string prefix = lower_case(name);
  std::vector<Container> by_id;
  for (const Container& container : running) {
    if (container.id.starts_with(prefix)) by_id.push_back(container);
  }

  std::vector<Container> by_name;
  if (by_id.empty() || prefix.size() < unmistakable_id_digits) {
    std::vector<std::string> ids = ids_named(cli, name);
    // A runtime answers to a prefix too, but knows only its own containers.
    if (!by_id.empty()) std::erase_if(ids, [&](auto& id) { return id.starts_with(prefix); });
    for (const Container& container : running) {
      if (std::count(ids.begin(), ids.end(), container.id)) by_name.push_back(container);
    }
    if (by_name.empty() && !ids.empty()) {
      throw Error(fmt::format(
          "container {} ({}) is not running, or its cgroup cannot be seen from here; start it, or "
          "mount the host's /sys/fs/cgroup",
          in_quotes(name), ids.front().substr(0, short_id_digits)));
    }
    if (by_name.empty()) {
      if (auto task = find_ctr_task(tree, cli, name)) by_name.push_back(std::move(*task));
    }
    for (Container& container : by_name) container.group.name = name;
  }

  const std::vector<Container>& matches = by_name.empty() ? by_id : by_name;
  if (matches.empty()) throw no_such_container(name, running, cli);
  if (matches.size() > 1) {
    throw Error(fmt::format("container {} is ambiguous; give one of these ids: {}", in_quotes(name),
                            list_ids(matches)));
  }
  return matches.front().group;
}

Cgroup find_container_of(const CgroupTree& tree, uint32_t pid, std::vector<std::string>& warnings) {
  tree.require_mounts();
  if (!read_file(fmt::format("{}/proc/{}/cgroup", tree.root(), pid))) {
    throw Error(fmt::format("no such process: {}; find its id with 'ps -eLf'", pid));
  }
  const std::vector<Cgroup> groups = tree.groups_of(pid);
  for (const Cgroup& group : groups) {
    if (auto container = container_around(group)) return std::move(container->group);
  }
  // LXC, systemd-nspawn and ctr let the user name the group. One that holds the tracer too is
  // more likely the login session.
  const std::vector<Cgroup> own = tree.groups_of(getpid());
  for (const Cgroup& group : groups) {
    const auto inside = [&](const Cgroup& other) { return group.contains(other); };
    if (group.path == "/" || std::any_of(own.begin(), own.end(), inside)) continue;
    warnings.push_back(fmt::format("process {} is in no known kind of container; tracing cgroup {}",
                                   pid, printable(group.path)));
    return group;
  }
  throw Error(fmt::format(
      "process {0} is not in a container that can be seen from here; trace it with -f -p {0}",
      pid));
}

}  // namespace pfx
