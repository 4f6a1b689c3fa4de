#include "pfx/base/private_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <optional>
#include <random>

#include "pfx/base/error.hpp"
#include "pfx/base/files.hpp"

namespace pfx {
namespace {

constexpr unsigned most_links = 40;  // as in the kernel
constexpr mode_t owner_only = 0600;
constexpr int create_flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;

std::optional<uint32_t> id_from_sudo(const char* variable) {
  const char* const text = geteuid() == 0 ? secure_getenv(variable) : nullptr;
  return text != nullptr ? to_number<uint32_t>(text) : std::nullopt;
}

struct stat status_of_open(int file) {
  struct stat status {};
  fstat(file, &status);
  return status;
}

bool is_trusted(uid_t owner) {
  // In a user namespace, root's files have another id. It is that of the root folder.
  struct stat root {};
  stat("/", &root);
  return owner == 0 || owner == root.st_uid || owner == geteuid() ||
         owner == id_from_sudo("SUDO_UID");
}

// Its links, such as /proc/self/fd/3, lead to open files, and their text need not be a path.
bool is_in_proc(int folder) {
  struct statfs status {};
  return fstatfs(folder, &status) == 0 && status.f_type == PROC_SUPER_MAGIC;
}

// A file system without owners, such as FAT, refuses this. The file is then as private as it can
// be.
void give_to_user(int file) {
  const std::optional<uint32_t> uid = id_from_sudo("SUDO_UID");
  if (!uid) return;
  [[maybe_unused]] const int result = fchown(file, *uid, id_from_sudo("SUDO_GID").value_or(-1));
}

// Holds no descriptor, with errno set, if the name is taken.
UniqueFd create_in(int folder, const std::string& name, int flags = 0) {
  UniqueFd file(openat(folder, name.c_str(), create_flags | flags, owner_only));
  if (!file) return file;
  fchmod(file.get(), owner_only);  // whatever the umask
  give_to_user(file.get());
  return file;
}

}  // namespace

OutputPath::OutputPath(const std::string& path, std::string_view option)
    : given_(path), option_(option) {
  unsigned links_left = most_links;
  descend(path, links_left);
}

OutputPath::OutputPath(const OutputPath& other, std::string_view suffix)
    : given_(other.given_ + std::string(suffix)),
      option_(other.option_),
      folder_(fcntl(other.folder_.get(), F_DUPFD_CLOEXEC, 0)),
      name_(other.name_ + std::string(suffix)) {
  if (!folder_) fail(errno);
}

OutputPath OutputPath::with_suffix(std::string_view suffix) const { return {*this, suffix}; }

OutputPath OutputPath::followed() const {
  OutputPath target = with_suffix("");
  unsigned links_left = most_links;
  target.follow(links_left);
  return target;
}

// Goes from the folder that is held to that of the path's last name.
void OutputPath::descend(std::string_view path, unsigned& links_left) {
  if (path.starts_with('/') || !folder_) {
    folder_ = UniqueFd(::open(path.starts_with('/') ? "/" : ".", O_PATH | O_CLOEXEC));
    if (!folder_) fail(errno);
  }
  for (size_t slash = 0; (slash = path.find('/')) != std::string_view::npos;) {
    name_ = path.substr(0, slash);
    path.remove_prefix(slash + 1);
    if (name_.empty()) continue;
    follow(links_left);
    const int flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
    UniqueFd inner(openat(folder_.get(), name_.empty() ? "." : name_.c_str(),
                          flags | (is_in_proc(folder_.get()) ? 0 : O_NOFOLLOW)));
    if (!inner) fail(errno);
    folder_ = std::move(inner);
  }
  name_ = path;
}

void OutputPath::follow(unsigned& links_left) {
  while (!is_in_proc(folder_.get())) {
    const UniqueFd link(openat(folder_.get(), name_.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    const struct stat status = status_of_open(link.get());
    if (!S_ISLNK(status.st_mode)) return;
    if (!is_trusted(status.st_uid))
      refuse(fmt::format("'{}' is a link of uid {}", printable(name_), status.st_uid));
    if (links_left-- == 0) fail(ELOOP);
    std::array<char, PATH_MAX> target{};
    const ssize_t length = readlinkat(link.get(), "", target.data(), target.size());
    if (length < 0) fail(errno);
    descend({target.data(), static_cast<size_t>(length)}, links_left);
  }
}

UniqueFd OutputPath::open(OldFile old) const {
  const OutputPath target = followed();
  if (target.name_.empty()) fail(EISDIR);
  UniqueFd file =
      create_in(target.folder_.get(), target.name_, old == OldFile::appended_to ? O_APPEND : 0);
  if (!file && errno != EEXIST) fail(errno);
  return file ? std::move(file) : target.open_old(old);
}

UniqueFd OutputPath::open_old(OldFile old) const {
  const int flags = O_CLOEXEC | (is_in_proc(folder_.get()) ? 0 : O_NOFOLLOW);
  // It is looked at before it is opened too, since opening a named pipe waits for its reader.
  const UniqueFd unopened(openat(folder_.get(), name_.c_str(), flags | O_PATH));
  if (!unopened) fail(errno);
  require_not_planted(unopened.get());
  UniqueFd file(openat(folder_.get(), name_.c_str(),
                       flags | O_WRONLY | (old == OldFile::appended_to ? O_APPEND : 0)));
  if (!file) fail(errno);
  require_not_planted(file.get());

  if (old == OldFile::appended_to || !S_ISREG(status_of_open(file.get()).st_mode)) return file;
  if (old == OldFile::made_private) {
    if (fchmod(file.get(), owner_only) != 0) fail(errno);
    give_to_user(file.get());
  }
  if (ftruncate(file.get(), 0) != 0) fail(errno);
  return file;
}

void OutputPath::require_not_planted(int file) const {
  const struct stat folder = status_of_open(folder_.get());
  const bool is_shared = !is_trusted(folder.st_uid) || (folder.st_mode & (S_IWGRP | S_IWOTH)) != 0;
  const struct stat status = status_of_open(file);
  if (!is_shared || S_ISDIR(status.st_mode) || is_in_proc(folder_.get())) return;
  if (!is_trusted(status.st_uid)) refuse(fmt::format("it belongs to uid {}", status.st_uid));
  // A hard link has no owner of its own, so anyone may have made it.
  if (status.st_nlink > 1) refuse("it is a hard link in a folder that others can write to");
}

void OutputPath::replace(const std::function<void(UniqueFd file)>& fill) const {
  const std::string draft = fmt::format(".pfx-trace-{:08x}", std::random_device()());
  UniqueFd file = create_in(folder_.get(), draft);
  if (!file) fail(errno);
  try {
    fill(std::move(file));
    if (renameat(folder_.get(), draft.c_str(), folder_.get(), name_.c_str()) != 0) fail(errno);
  } catch (const Error&) {
    unlinkat(folder_.get(), draft.c_str(), 0);
    throw;
  }
}

void OutputPath::require_writable_folder() const {
  if (faccessat(folder_.get(), ".", W_OK | X_OK, AT_EACCESS) != 0) fail(errno);
}

void OutputPath::fail(int error_number) const {
  throw system_error(fmt::format("cannot write to '{}'", printable(given_)), error_number,
                     fmt::format("give {} a path that you can write to", option_));
}

void OutputPath::refuse(std::string_view reason) const {
  throw Error(fmt::format(
      "will not write to '{}': {}, so another user may have planted it; remove it, or give {} "
      "another path",
      printable(given_), reason, option_));
}

}  // namespace pfx
