#pragma once

#include <array>
#include <functional>

#include "pfx/decode/meaning.hpp"

namespace pfx {

// A file that a call names or uses.
struct NamedFile {
  // Without "." and "..", which are resolved as text: symbolic links are not followed. It stays
  // relative only if its directory was not captured. A descriptor's is as -y shows it: "pipe:[5]".
  std::string_view path;
  // That of a path argument, `peer_address` for a Unix socket's name, and `none` for a descriptor.
  Role role = Role::none;
};

// Finds the absolute path of each file that a call is given. Those that it hands back are left out,
// so the answer is the same while the call is blocked.
class NamedFiles {
 public:
  using Visitor = std::function<void(const NamedFile&)>;

  // Both return false if some may be missing or relative, because too little was captured. A path
  // is valid during its visit alone. The first visits only what is named by a path.
  bool for_each_path(const CallMeaning& meaning, const Visitor& visit);
  bool for_each(const CallMeaning& meaning, const Visitor& visit);
  // Where the path leads for the kernel, as seen from the tracer's root: it heeds chroot and
  // RESOLVE_IN_ROOT, and keeps a ".." that follows a name, since that may be a link. It stays as it
  // is if its directory is unknown. Valid until the next use of this object.
  std::string_view exact_path(const CallMeaning& meaning, const CallMeaning::Path& path);

 private:
  std::string_view path_of(const Descriptor& descriptor);
  bool visit_path(const CallMeaning& meaning, const CallMeaning::Path& path, const Visitor& visit);

  PathBuffer of_descriptor_;
  PathBuffer of_root_;
  std::array<char, 2 * sizeof(PathBuffer)> joined_;
};

}  // namespace pfx
