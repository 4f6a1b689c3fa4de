#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pfx/decode/named_files.hpp"
#include "pfx/records/failures.h"

namespace pfx {

// A file or folder on the way. Its path has no links in it, and is as the tracer would name it.
struct Place : pfx_path_step {
  std::string path;
};

// Where one path of a failed call led, from the steps that bpf/lookup.h took. Whatever those did
// not reach is empty.
struct FollowedPath {
  // `index` counts the call's paths.
  FollowedPath(const CallMeaning& meaning, const CallMeaning::Path& path, size_t index);

  std::string root;
  std::vector<Place> entered;     // the folders in which a name was looked up, in order
  std::optional<Place> parent;    // the folder of the path's last name
  std::optional<Place> entry;     // what that name is itself, which may be a link
  std::optional<Place> file;      // where the whole path leads
  std::optional<Place> dead_end;  // no folder, although more names follow it
  std::string missing;            // the first part that does not exist
  bool only_last_is_missing = false;
};

// The item of this kind that the call got at its exit, as a T.
template <typename T>
std::optional<T> fact_of(const Call& call, pfx_item_kind kind) {
  const std::optional<Bytes> bytes = call.captured.find(kind, Phase::exit);
  return bytes ? std::optional(load<T>(*bytes)) : std::nullopt;
}

}  // namespace pfx
