#include "pfx/reports/used_files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <cerrno>

#include "pfx/base/words.hpp"

namespace pfx {
namespace {

constexpr std::string_view unnamed_file = "(unnamed)";

// With its final slash.
std::string_view folder_of(std::string_view path) { return path.substr(0, path.rfind('/') + 1); }

// Such a call gives ENOTDIR for a file that is there, too.
bool needs_directory(const CallMeaning& meaning) {
  const std::string_view last = meaning.paths.back().text;
  const bool renames = meaning.paths.size() == 2 && meaning.paths[0].role == Role::deleted;
  return meaning.asks_for(Effect::need_directory) || meaning.call->has(Trait::needs_directory) ||
         renames || last.ends_with('/') || last.ends_with("/.");
}

// What a call without a path acts on: the descriptor, and the role that a path would have had.
std::optional<CallMeaning::Path> open_file_of(const CallMeaning& meaning) {
  const Descriptor* const given = meaning.descriptor();
  if (given && meaning.call->has(Trait::changes_open_file)) return {{"", Role::modified, *given}};
  if (meaning.returned && meaning.call->has(Trait::opens_by_handle))
    return {{"", Role::opened, *meaning.returned}};
  return meaning.paths.empty() ? meaning.empty_path : std::nullopt;
}

}  // namespace

std::optional<Use> use_of_error(int error) {
  if (error == EACCES || error == EPERM || error == EROFS) return Use::denied;
  const bool is_absent = error == ENOENT || error == ENOTDIR || error == ECONNREFUSED ||
                         error == ENETUNREACH || error == EHOSTUNREACH || error == ETIMEDOUT;
  return is_absent ? std::optional(Use::missing) : std::nullopt;
}

std::string UsedFiles::path_of(const CallMeaning& meaning, const CallMeaning::Path& path) {
  const std::string_view exact = named_files_.exact_path(meaning, path);
  if (exact.starts_with('/')) return std::string(exact);
  // The descriptor was no directory, so the path named nothing.
  if (meaning.call->error() == ENOTDIR && path.base.number != AT_FDCWD) return "";
  lacked_directory_ = true;
  return std::string(exact);
}

std::string UsedFiles::path_of_socket(const CallMeaning& meaning, const SocketAddress& address) {
  const Descriptor working_directory{AT_FDCWD, true, Phase::entry, &meaning.call->captured};
  return path_of(meaning, {address.path(), Role::path, working_directory});
}

// Empty for what is in no folder, such as a pipe. Another file may have taken the name of a deleted
// one, so that is listed only if it is run.
std::string UsedFiles::path_of(const Descriptor& descriptor, Role role) {
  const std::optional<DescriptorTarget> target = DescriptorTarget::of(descriptor);
  const std::string_view path = target ? target->path(buffer_) : "";
  lacked_path_ |= path.empty();
  if (!target || !path.starts_with('/')) return "";
  if (!target->is_deleted()) return std::string(path);
  if (file_name(path) == fmt::format("#{}", target->facts().inode))
    return fmt::format("{}{}", folder_of(path), unnamed_file);
  return role == Role::executed ? fmt::format("{} (deleted)", path) : "";
}

void UsedFiles::add(Use use, std::string path) {
  if (!path.empty()) findings_.uses.emplace_back(use, std::move(path));
}

const UsedFiles::Findings& UsedFiles::read(const CallMeaning& meaning) {
  findings_ = {};
  lacked_path_ |= meaning.lacks_path;
  const std::optional<CallMeaning::Path> open_file = open_file_of(meaning);
  if (const int error = meaning.call->error(); error != 0) {
    const std::optional<Use> use = use_of_error(error);
    const bool lacks_interpreter = use == Use::missing && meaning.call->found_program;
    if (use && open_file && (use == Use::denied || lacks_interpreter))
      add(*use, path_of(open_file->base, open_file->role));
    if (use && !meaning.paths.empty() && !meaning.lacks_path) add_failure(meaning, *use);
    if (lacks_interpreter && !findings_.uses.empty()) findings_.uses[0].second += " (interpreter)";
    return findings_;
  }
  if (meaning.asks_for(Effect::only_look_up)) return findings_;
  if (open_file) add_success(meaning, open_file->role, path_of(open_file->base, open_file->role));
  for (const CallMeaning::Path& path : meaning.paths) {
    if (path.role != Role::path) add_success(meaning, path.role, path_of(meaning, path));
  }
  // Renaming a file to its own name does nothing.
  auto& uses = findings_.uses;
  if (meaning.paths.size() == 2 && uses.size() >= 2 && uses.front().second == uses.back().second)
    uses.clear();
  return findings_;
}

void UsedFiles::add_success(const CallMeaning& meaning, Role role, const std::string& path) {
  // After an exchange, both names are still there, with other contents.
  if (role == Role::modified || meaning.asks_for(Effect::exchange_names)) {
    add(Use::write, path);
  } else if (role == Role::executed) {
    add(Use::exec, path);
  } else if (role == Role::created) {
    add(Use::create, path);
  } else if (role == Role::deleted) {
    add(Use::remove, path);
    if (meaning.asks_for(Effect::leave_whiteout)) add(Use::create, path);
  } else if (role == Role::opened) {
    add_open(meaning, path);
  }
}

void UsedFiles::add_open(const CallMeaning& meaning, std::string path) {
  const bool is_unnamed = meaning.asks_for(Effect::create_unnamed);
  // The kernel knows where a ".." led, and in which folder it made a file without a name.
  if (meaning.returned && (is_unnamed || (path + '/').find("/../") != std::string::npos)) {
    std::string found = path_of(*meaning.returned, Role::opened);
    if (is_unnamed || !found.empty()) path = std::move(found);
  } else if (is_unnamed) {
    path = fmt::format("{}/{}", without_suffix(path, "/"), unnamed_file);
  }
  if (meaning.asks_for(Effect::read)) add(Use::read, path);
  if (meaning.asks_for(Effect::write)) add(Use::write, path);
  if (meaning.asks_for(Effect::create) || is_unnamed) add(Use::create, path);
  const auto mode = static_cast<uint16_t>(meaning.number(Role::creation_mode).value_or(0));
  findings_.is_like_mkstemp = meaning.asks_for(Effect::create) &&
                              meaning.asks_for(Effect::create_exclusively) &&
                              meaning.asks_for(Effect::read) && mode == 0600;
}

// Whether the folder of the new name must exist if the old name does.
bool UsedFiles::has_folder_of_new_name(const CallMeaning& meaning, const std::string& old_path,
                                       const std::string& new_path) {
  const std::string_view folder = folder_of(new_path);
  if (folder.empty()) return false;
  const std::optional<DescriptorTarget> base = DescriptorTarget::of(meaning.paths[1].base);
  return old_path.starts_with(folder) ||
         (base && !base->is_deleted() &&
          fmt::format("{}/", base->path(buffer_)).starts_with(folder));
}

void UsedFiles::add_failure(const CallMeaning& meaning, Use use) {
  if (meaning.call->error() == ENOTDIR && needs_directory(meaning)) return;
  std::string first = path_of(meaning, meaning.paths.front());
  if (meaning.paths.size() == 1) return add(use, std::move(first));
  std::string second = path_of(meaning, meaning.paths.back());
  const bool makes_name =
      meaning.paths.back().role == Role::created && !meaning.asks_for(Effect::exchange_names);
  if (use == Use::missing && makes_name && has_folder_of_new_name(meaning, first, second)) {
    add(use, std::move(first));
  } else if (use == Use::denied && folder_of(first) == folder_of(second)) {
    add(use, std::move(first));
    add(use, std::move(second));
  } else {
    findings_.doubt = {use, std::move(first), std::move(second)};
  }
}

}  // namespace pfx
