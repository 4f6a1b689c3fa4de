#include "pfx/failures/causes.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "pfx/failures/attempt.hpp"
#include "pfx/failures/permissions.hpp"

namespace pfx {
namespace {

// One thing that a call needed to be allowed.
struct Need {
  const Place* place;
  unsigned wanted;
  std::string_view verb;
};

// Other ids have names only in the target's own files.
std::string id_text(uint32_t id) { return id == 0 ? "root" : std::to_string(id); }

std::string with_mode(const Place& place) {
  return fmt::format("{} ({}:{} {:04o})", place.path, id_text(place.uid), id_text(place.gid),
                     place.mode & ALLPERMS);
}

unsigned wanted_of_file(const CallMeaning& meaning, Role role) {
  const auto bit = [&](Effect effect, unsigned value) {
    return meaning.asks_for(effect) ? value : 0;
  };
  if (role == Role::executed) return X_OK;
  if (role == Role::modified || role == Role::peer_address) return W_OK;
  if (role == Role::opened && !meaning.asks_for(Effect::only_look_up))
    return bit(Effect::read, R_OK) | bit(Effect::write, W_OK);
  if (role != Role::path) return 0;
  return bit(Effect::check_reading, R_OK) | bit(Effect::check_writing, W_OK) |
         bit(Effect::check_executing, X_OK) |
         (meaning.call->has(Trait::needs_directory) ? X_OK : 0);
}

void add_needs(const CallMeaning& meaning, Role role, const FollowedPath& path,
               std::vector<Need>& needs) {
  for (const Place& folder : path.entered) needs.push_back({&folder, X_OK, "enter"});
  if (role == Role::created && path.parent) needs.push_back({&*path.parent, W_OK, "add to"});
  if (role == Role::deleted && path.parent) needs.push_back({&*path.parent, W_OK, "remove from"});
  if (role == Role::opened && meaning.asks_for(Effect::create) && path.only_last_is_missing)
    needs.push_back({&path.entered.back(), W_OK, "add to"});
  if (!path.file) return;
  const unsigned wanted = wanted_of_file(meaning, role);
  const Place* const file = &*path.file;
  if (wanted & R_OK && !meaning.asks_for(Effect::create_unnamed))
    needs.push_back({file, R_OK, "read"});
  if (wanted & W_OK) needs.push_back({file, W_OK, "write to"});
  if (wanted & X_OK) needs.push_back({file, X_OK, S_ISDIR(file->mode) ? "enter" : "execute"});
}

class Explanation {
 public:
  explicit Explanation(const CallMeaning& meaning) : meaning_(meaning), given_(paths_of(meaning)) {
    for (const CallMeaning::Path& path : given_) paths_.emplace_back(meaning, path, paths_.size());
  }

  std::string of_denial() const;
  std::string of_sticky_folder() const;
  std::string of_absence() const;
  std::string of_dead_end() const;
  std::string of_read_only_mount() const;

 private:
  const CallMeaning& meaning_;
  std::vector<CallMeaning::Path> given_;
  std::vector<FollowedPath> paths_;
};

std::string mount_of(const Call& call) {
  PathBuffer buffer;
  const std::optional<DescriptorTarget> mount =
      DescriptorTarget::of({PFX_MOUNT_DESCRIPTOR, true, Phase::exit, &call.captured});
  return mount ? std::string(mount->path(buffer)) : "";
}

std::string Explanation::of_denial() const {
  const std::optional<CallCredentials> credentials = CallCredentials::of(*meaning_.call);
  if (!credentials || paths_.empty()) return "";
  if (given_[0].role == Role::path && credentials->has_two_identities()) return "";
  std::vector<Need> needs;
  for (size_t index = 0; index < paths_.size(); ++index)
    add_needs(meaning_, given_[index].role, paths_[index], needs);
  const auto need = std::ranges::find_if(
      needs, [&](const Need& each) { return credentials->is_denied(each.wanted, *each.place); });
  const std::optional<Place>& file = paths_[0].file;
  if (given_[0].role == Role::executed && file && (need == needs.end() || need->place == &*file)) {
    if (!S_ISREG(file->mode)) return file->path + " is not a regular file";
    if (file->flags & PFX_STEP_NO_EXEC) return file->path + " is on a mount with noexec";
  }
  if (need == needs.end()) return "";
  return fmt::format("uid {} may not {} {}", credentials->uid(), need->verb,
                     with_mode(*need->place));
}

std::string Explanation::of_sticky_folder() const {
  const std::optional<CallCredentials> credentials = CallCredentials::of(*meaning_.call);
  if (!credentials || paths_.empty() || given_[0].role != Role::deleted) return "";
  const FollowedPath& path = paths_[0];
  if (!path.parent || !path.entry ||
      !credentials->is_stopped_by_sticky_bit(*path.parent, *path.entry)) {
    return "";
  }
  return fmt::format("uid {} may not remove a file of {} from the sticky folder {}",
                     credentials->uid(), id_text(path.entry->uid), with_mode(*path.parent));
}

std::string Explanation::of_absence() const {
  if (meaning_.call->found_program) return "its interpreter or loader is missing";
  for (size_t index = 0; index < paths_.size(); ++index) {
    const FollowedPath& path = paths_[index];
    const Role role = given_[index].role;
    if (path.missing.empty()) continue;
    if (path.entry) {
      if (role == Role::created || role == Role::deleted || paths_.size() > 1) continue;
      return fmt::format("it is a link, and {} does not exist", path.missing);
    }
    // That the only path is missing is what the error itself says.
    const bool is_news = !path.only_last_is_missing || (paths_.size() > 1 && role != Role::created);
    if (is_news) return path.missing + " does not exist";
  }
  return "";
}

std::string Explanation::of_dead_end() const {
  for (const FollowedPath& path : paths_) {
    if (path.dead_end) return path.dead_end->path + " is not a folder";
  }
  return "";
}

std::string Explanation::of_read_only_mount() const {
  const std::string mount = mount_of(*meaning_.call);
  if (mount.empty() || paths_.empty()) return "";
  const std::optional<Place>& last = paths_.back().file ? paths_.back().file : paths_.back().parent;
  return last && last->flags & PFX_STEP_READ_ONLY ? mount + " is mounted read-only" : "";
}

std::string cause_of_no_room(const CallMeaning& meaning) {
  const Syscall* const syscall = meaning.call->syscall();
  // Other calls give ENOSPC for other limits, such as on inotify's watches or a file's attributes.
  const bool takes_room =
      syscall != nullptr && syscall->has(Role::destination, Role::opened, Role::created);
  const std::string mount = mount_of(*meaning.call);
  if (!takes_room || mount.empty()) return "";
  return meaning.call->error() == EDQUOT ? fmt::format("a quota on {} is used up", mount)
                                         : fmt::format("the file system at {} is full", mount);
}

}  // namespace

std::string cause_of(const CallMeaning& meaning) {
  const auto facts = fact_of<pfx_failure>(*meaning.call, PFX_ITEM_FAILURE).value_or(pfx_failure{});
  if (facts.refused_by_seccomp != 0) return "a seccomp filter refused the call";
  if (facts.descriptor_limit != 0)
    return fmt::format("it has reached its limit of {} descriptors", facts.descriptor_limit);
  if (meaning.lacks_path) return "";
  switch (meaning.call->error()) {
    case EACCES:
      return Explanation(meaning).of_denial();
    case EPERM:
      return Explanation(meaning).of_sticky_folder();
    case ENOENT:
      return Explanation(meaning).of_absence();
    case ENOTDIR:
      return Explanation(meaning).of_dead_end();
    case EROFS:
      return Explanation(meaning).of_read_only_mount();
    case ENOSPC:
    case EDQUOT:
      return cause_of_no_room(meaning);
    default:
      return "";
  }
}

}  // namespace pfx
