#include "pfx/target/unit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "pfx/base/error.hpp"
#include "pfx/base/words.hpp"
#include "pfx/target/container.hpp"

namespace pfx {
namespace {

constexpr std::string_view service = ".service";
// The kinds of unit that have a cgroup.
constexpr std::array<std::string_view, 6> suffixes{service,   ".scope", ".slice",
                                                   ".socket", ".mount", ".swap"};

bool is_unit(std::string_view name) {
  return std::ranges::any_of(suffixes, [&](std::string_view end) { return name.ends_with(end); });
}

// systemd puts '_' before a name that could be taken for one of the kernel's files.
std::string_view unit_of(const Cgroup& group) {
  const std::string_view name = group.last_component();
  return name.substr(name.starts_with('_') ? 1 : 0);
}

// A user's or a container's systemd keeps its units inside a unit of the machine's.
bool belongs_to_machine(const Cgroup& group) {
  const std::vector<std::string_view> steps = split(group.path, "/");
  return std::all_of(steps.begin(), steps.end() - 1,
                     [](std::string_view step) { return step.ends_with(".slice"); });
}

Error no_such_unit(const std::string& wanted, const std::vector<std::string>& running) {
  const auto stem = [](std::string_view unit) { return unit.substr(0, unit.rfind('.')); };
  std::vector<std::string> near;
  for (const std::string& unit : running) {
    const std::string_view other = stem(unit);
    const bool is_near = other.find(stem(wanted)) != std::string_view::npos ||
                         !nearest_word(stem(wanted), {&other, 1}).empty();
    if (is_near && std::ranges::count(near, unit) == 0) near.push_back(unit);
  }
  const std::string remedy =
      running.empty() ? "the cgroup tree shows none: without systemd, use --tree or --cgroup"
      : near.empty()  ? "find its name with 'systemctl list-units'"
                      : "did you mean " + list_candidates(near) + "?";
  return Error{fmt::format("no unit {} is running; {}", in_quotes(wanted), remedy)};
}

}  // namespace

Cgroup find_unit(const CgroupTree& tree, std::string_view name) {
  name = trimmed(name);
  const std::string wanted = fmt::format("{}{}", name, is_unit(name) ? "" : service);
  tree.require_mounts();
  std::vector<std::string> running;
  for (const Hierarchy& hierarchy : tree.hierarchies()) {
    std::vector<Cgroup> matches;
    for (const Cgroup& group : tree.groups_in(hierarchy)) {
      if (is_unit(unit_of(group))) running.emplace_back(unit_of(group));
      if (unit_of(group) == wanted) matches.push_back(group);
    }
    if (std::ranges::any_of(matches, belongs_to_machine)) {
      std::erase_if(matches, [](const Cgroup& group) { return !belongs_to_machine(group); });
    }
    if (matches.size() == 1) {
      matches.front().name = wanted;
      return matches.front();
    }
    if (matches.empty()) continue;
    std::vector<std::string> paths;
    paths.reserve(matches.size());
    for (const Cgroup& group : matches) paths.push_back(group.path);
    throw Error(fmt::format("unit {} is ambiguous; give one of these to --cgroup: {}",
                            in_quotes(wanted), list_candidates(paths)));
  }
  throw no_such_unit(wanted, running);
}

}  // namespace pfx
