#include "pfx/failures/followed_path.hpp"

#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/stat.h>

#include "pfx/base/words.hpp"

namespace pfx {
namespace {

// These file systems have nothing but the cache. On any other, a name that it lacks may exist.
bool caches_every_name(const Place& folder) {
  return folder.filesystem == TMPFS_MAGIC || folder.filesystem == RAMFS_MAGIC;
}

std::string path_in(const Place& folder, std::string_view name) {
  return fmt::format("{}/{}", without_suffix(folder.path, "/"), name);
}

}  // namespace

FollowedPath::FollowedPath(const CallMeaning& meaning, const CallMeaning::Path& path,
                           size_t index) {
  if (meaning.asks_for(Effect::root_at_base)) return;  // the steps began at another root
  NamedFiles names;
  root = names.exact_path(meaning, {"/", path.role, path.base});
  const std::string base(names.exact_path(meaning, {".", path.role, path.base}));
  std::optional<Place> at;
  bool is_at_link = false;
  bool has_ended = false;
  meaning.call->captured.for_each([&](const pfx_item& item, Bytes bytes) {
    if (item.kind != PFX_ITEM_PATH_STEP || item.address != index) return true;
    Place step{load<pfx_path_step>(bytes), {}};
    is_at_link = false;
    if (step.kind == PFX_STEP_BASE || step.kind == PFX_STEP_ROOT) {
      step.path = step.kind == PFX_STEP_BASE ? base : root;
      at = step.path.starts_with('/') ? std::optional(step) : std::nullopt;
      return true;
    }
    if (!at) return false;
    has_ended = step.kind >= PFX_STEP_ABSENT;
    if (step.kind == PFX_STEP_END) {
      file = at;
      return false;
    }
    entered.push_back(*at);
    if (step.kind == PFX_STEP_PARENT) {
      step.path = at->path.substr(0, std::max<size_t>(at->path.rfind('/'), 1));
      at = step;
      return true;
    }
    step.path = path_in(*at, as_text(bytes_after(bytes, sizeof(pfx_path_step))));
    const bool is_own_last = step.flags & PFX_STEP_IS_LAST && !parent;
    if (is_own_last) parent = at;
    if (step.kind == PFX_STEP_NAME) {
      if (is_own_last) entry = step;
      is_at_link = S_ISLNK(step.mode);
      if (!is_at_link) at = step;
    } else if (step.kind == PFX_STEP_ABSENT || caches_every_name(*at)) {
      missing = step.path;
      only_last_is_missing = step.flags & PFX_STEP_IS_LAST;
    }
    return !has_ended;
  });
  if (!at || has_ended || is_at_link) return;
  if (S_ISDIR(at->mode)) {
    entered.push_back(*at);
  } else {
    dead_end = at;
  }
}

}  // namespace pfx
