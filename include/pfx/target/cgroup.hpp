#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pfx {

struct Hierarchy {
  uint32_t id = 0;         // as in /proc/PID/cgroup: 0 is cgroup v2
  std::string controller;  // one that it holds; empty for v2, and for v1's name=systemd
};

struct Cgroup {
  Hierarchy hierarchy;
  uint64_t id = 0;     // the kernel's, which is its folder's inode number
  std::string folder;  // where it is in the file system
  std::string path;    // from the top of its mount
  std::string name;    // what to call it in messages and summaries

  bool is(const Cgroup& other) const {
    return hierarchy.id == other.hierarchy.id && id == other.id;
  }
  bool contains(const Cgroup& other) const;
  bool has_process(std::string_view pid) const;  // in this very group
  bool is_populated() const;                     // it, or a group below it
  // A group that was removed and made again is another group.
  bool exists() const;
  std::string_view last_component() const;
  // Nothing at the top of a mount.
  std::optional<Cgroup> parent() const;
};

// The cgroup file systems that the tracer can see.
class CgroupTree {
 public:
  // `root` stands for "/" in every path that is not from the user; tests lay out their own.
  explicit CgroupTree(std::string root = {});

  const std::string& root() const { return root_; }
  // Best first: v2, then those that every runtime uses.
  std::vector<Hierarchy> hierarchies() const;
  // Parents come before their children.
  std::vector<Cgroup> groups_in(const Hierarchy& hierarchy) const;
  // The group of a process in each hierarchy where it can be seen.
  std::vector<Cgroup> groups_of(uint32_t pid) const;
  // A folder, or a path from the top of a hierarchy. Throws Error.
  Cgroup find(const std::string& path) const;
  // Throws Error if nothing is mounted.
  void require_mounts() const;

 private:
  struct Mount {
    Hierarchy hierarchy;
    std::string top;  // as the tracer's cgroup namespace spells it, so perhaps "/../.."
    std::string folder;
    uint64_t device = 0;
  };

  std::optional<Cgroup> at_folder(const std::string& folder) const;
  std::optional<Cgroup> holding(const Hierarchy& hierarchy, std::string_view path,
                                uint32_t pid) const;

  std::string root_;
  std::vector<Mount> mounts_;  // by hierarchy, the widest view first
};

}  // namespace pfx
