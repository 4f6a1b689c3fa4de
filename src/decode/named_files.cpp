#include "pfx/decode/named_files.hpp"
#include "pfx/base/words.hpp"

#include <fcntl.h>
#include <fmt/format.h>

namespace pfx {
namespace {

enum class DotDot : uint8_t { climbs, stays };

std::string_view take_name(std::string_view& path) {
  const std::string_view name = path.substr(0, path.find('/'));
  path.remove_prefix(std::min(name.size() + 1, path.size()));
  return name;
}

// Appends the names in `path` to the absolute path that fills `length` bytes of `buffer`.
size_t append_names(std::span<char> buffer, size_t length, std::string_view path,
                    DotDot dot_dot = DotDot::climbs) {
  while (!path.empty()) {
    const std::string_view name = take_name(path);
    if (name == ".." && dot_dot == DotDot::climbs) {
      while (length > 0 && buffer[--length] != '/') continue;
    } else if (!name.empty() && name != "." && length + name.size() < buffer.size()) {
      buffer[length++] = '/';
      length += name.copy(&buffer[length], name.size());
    }
  }
  return length;
}

// A call whose entry was not seen has its directories read after it. If it renamed one of them into
// another folder, a path that climbs out of that one no longer leads to where it did.
bool has_moved_base(const CallMeaning& meaning, const CallMeaning::Path& path,
                    std::string_view directory) {
  if (meaning.call->entry_seen || meaning.call->error() != 0 || meaning.paths.size() != 2 ||
      meaning.paths[0].role != Role::deleted || path.text.find("..") == std::string_view::npos)
    return false;
  const std::string_view from = without_suffix(meaning.paths[0].text, "/");
  const std::string_view to = without_suffix(meaning.paths[1].text, "/");
  const bool stays_in_folder = from.substr(0, from.rfind('/')) == to.substr(0, to.rfind('/'));
  const auto lies_under = [&](std::string_view moved) {
    return fmt::format("{}/", directory).find(fmt::format("/{}/", file_name(moved))) !=
           std::string::npos;
  };
  return !stays_in_folder &&
         (lies_under(to) || (meaning.asks_for(Effect::exchange_names) && lies_under(from)));
}

}  // namespace

std::string_view NamedFiles::path_of(const Descriptor& descriptor) {
  const std::optional<DescriptorTarget> target = DescriptorTarget::of(descriptor);
  return target ? target->path(of_descriptor_) : "";
}

bool NamedFiles::visit_path(const CallMeaning& meaning, const CallMeaning::Path& path,
                            const Visitor& visit) {
  const std::string_view directory = path.text.starts_with('/') ? "/" : path_of(path.base);
  if (!directory.starts_with('/')) {
    visit({path.text, path.role});
    return path.base.number != AT_FDCWD;  // any other descriptor was not a directory
  }
  if (has_moved_base(meaning, path, directory)) {
    visit({path.text, path.role});
    return false;
  }
  const size_t length = append_names(joined_, append_names(joined_, 0, directory), path.text);
  visit({length == 0 ? "/" : std::string_view(joined_.data(), length), path.role});
  return true;
}

std::string_view NamedFiles::exact_path(const CallMeaning& meaning, const CallMeaning::Path& path) {
  const bool base_is_root = meaning.asks_for(Effect::root_at_base);
  const std::optional<DescriptorTarget> root_target = DescriptorTarget::of(
      base_is_root ? path.base
                   : Descriptor{PFX_ROOT_DESCRIPTOR, true, Phase::entry, &meaning.call->captured});
  const std::string_view root = root_target ? root_target->path(of_root_) : base_is_root ? "" : "/";
  const std::string_view directory = path.text.starts_with('/') ? root : path_of(path.base);
  if (!directory.starts_with('/') || has_moved_base(meaning, path, directory)) return path.text;

  size_t length = append_names(joined_, 0, directory);
  std::string_view rest = path.text;
  // The kernel's name for the directory has no links in it, so climbing out of that is exact.
  for (std::string_view ahead = rest; !ahead.empty(); rest = ahead) {
    const std::string_view name = take_name(ahead);
    if (!name.empty() && name != "." && name != "..") break;
    if (std::string_view(joined_.data(), length) != root)
      length = append_names(joined_, length, name);
  }
  length = append_names(joined_, length, rest, DotDot::stays);
  return length == 0 ? "/" : std::string_view(joined_.data(), length);
}

bool NamedFiles::for_each_path(const CallMeaning& meaning, const Visitor& visit) {
  bool is_complete = true;
  for (const CallMeaning::Path& path : meaning.paths)
    is_complete &= visit_path(meaning, path, visit);
  const Descriptor working_directory{AT_FDCWD, true, Phase::entry, &meaning.call->captured};
  for (const CallMeaning::Address& address : meaning.addresses) {
    if (address.is_given && !address.path().empty())
      is_complete &=
          visit_path(meaning, {address.path(), Role::peer_address, working_directory}, visit);
  }
  return is_complete;
}

// With a null or empty path, a call acts on the directory's descriptor itself.
bool NamedFiles::for_each(const CallMeaning& meaning, const Visitor& visit) {
  for (const CallMeaning::GivenDescriptor& given : meaning.descriptors) {
    const std::string_view path = given.is_base || given.number < 0 ? "" : path_of(given);
    if (!path.empty()) visit({path});
  }
  return for_each_path(meaning, visit) && !meaning.lacks_listed && !meaning.lacks_path;
}

}  // namespace pfx
