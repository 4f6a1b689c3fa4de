#include "pfx/failures/permissions.hpp"

#include <linux/capability.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

namespace pfx {
namespace {

// On NFS, FUSE and the like, the server decides.
bool mode_decides(const Place& place) {
  constexpr uint32_t with_usual_rules[] = {OVERLAYFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, SYSFS_MAGIC,
                                           CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC};
  return !(place.flags & PFX_STEP_HAS_MAPPED_IDS) &&
         (!(place.flags & PFX_STEP_HAS_OWN_RULES) ||
          std::ranges::count(with_usual_rules, place.filesystem) != 0);
}

bool is_mapped(const pfx_id_map& map, uint32_t id) {
  return std::any_of(map.ranges, map.ranges + map.count,
                     [&](const auto& range) { return id - range.first < range.count; });
}

}  // namespace

std::optional<CallCredentials> CallCredentials::of(const Call& call) {
  const std::optional<Bytes> bytes = call.captured.find(PFX_ITEM_CREDENTIALS, Phase::exit);
  if (!bytes) return std::nullopt;
  CallCredentials credentials;
  credentials.ids_ = load<pfx_credentials>(*bytes);
  for (Bytes rest = bytes_after(*bytes, sizeof ids_); !rest.empty();
       rest = bytes_after(rest, sizeof(uint32_t))) {
    credentials.groups_.push_back(load<uint32_t>(rest));
  }
  return credentials;
}

std::optional<bool> CallCredentials::is_in_group(uint32_t gid) const {
  if (gid == ids_.gid || std::ranges::count(groups_, gid) != 0) return true;
  return ids_.group_count <= groups_.size() ? std::optional(false) : std::nullopt;
}

// A capability counts only for the files whose owner and group its user namespace maps.
bool CallCredentials::may_have_capability_for(unsigned wanted, const Place& place) const {
  const bool is_folder = S_ISDIR(place.mode);
  const bool only_reads = is_folder ? !(wanted & W_OK) : wanted == R_OK;
  const bool can_be_overridden =
      is_folder || !(wanted & X_OK) || place.mode & (S_IXUSR | S_IXGRP | S_IXOTH);
  if (!(has(CAP_DAC_READ_SEARCH) && only_reads) && !(has(CAP_DAC_OVERRIDE) && can_be_overridden))
    return false;
  if (std::max(ids_.uids.count, ids_.gids.count) > PFX_MOST_ID_RANGES) return true;
  return is_mapped(ids_.uids, place.uid) && is_mapped(ids_.gids, place.gid);
}

bool CallCredentials::is_denied(unsigned wanted, const Place& place) const {
  if (!mode_decides(place) || may_have_capability_for(wanted, place)) return false;
  const auto denies = [&](unsigned shift) { return (place.mode >> shift & wanted) != wanted; };
  constexpr unsigned owner = 6, group = 3, others = 0;
  if (place.uid == ids_.uid) return denies(owner);
  // With an ACL, the group's bits are the most that any of its entries grants.
  if (denies(group) && denies(others)) return true;
  const std::optional<bool> is_member = is_in_group(place.gid);
  return is_member && !(place.flags & PFX_STEP_MAY_HAVE_ACL) && denies(*is_member ? group : others);
}

bool CallCredentials::is_stopped_by_sticky_bit(const Place& folder, const Place& entry) const {
  return mode_decides(folder) && folder.mode & S_ISVTX && folder.uid != ids_.uid &&
         entry.uid != ids_.uid && !has(CAP_FOWNER);
}

}  // namespace pfx
