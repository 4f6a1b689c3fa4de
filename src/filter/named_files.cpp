#include "pfx/filter/named_files.hpp"

#include <fcntl.h>

#include <algorithm>
#include <span>

#include "described/trait.hpp"
#include "pfx/filter/described_fields.hpp"

namespace pfx {
namespace {

// Appends the names in `path` to the absolute path that fills `length` bytes of `buffer`.
size_t append_names(std::span<char> buffer, size_t length, std::string_view path) {
  while (!path.empty()) {
    const std::string_view name = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(name.size() + 1, path.size()));
    if (name == "..") {
      while (length > 0 && buffer[--length] != '/') continue;
    } else if (!name.empty() && name != "." && length + name.size() < buffer.size()) {
      buffer[length++] = '/';
      length += name.copy(&buffer[length], name.size());
    }
  }
  return length;
}

bool is_directory_descriptor(const ArgumentForm& form) {
  return form.type->kind == schema::Kind::descriptor &&
         view::Descriptor(*form.type).is_directory_base();
}

}  // namespace

CaptureOptions NamedFiles::copies(Abi /*abi*/, const Syscall* syscall) {
  return {
      .memory = false,
      .descriptors = true,
      .paths = true,
      .working_directory = syscall && syscall->in(SyscallClass::file) &&
                           std::ranges::none_of(argument_forms(*syscall), is_directory_descriptor)};
}

bool NamedFiles::for_each(const Call& call, const Decoder& decoder, const Visitor& visit) {
  const Syscall* const syscall = find_syscall(call.abi, call.number, call.subcall);
  call_ = &call;
  visit_ = &visit;
  depth_ = 0;
  takes_paths_ = syscall && syscall->in(SyscallClass::file);
  is_complete_ = true;
  decoder.arguments(call, CallPart::entry, *this);
  visit_unused_directory();
  return is_complete_;
}

void NamedFiles::argument(unsigned position, std::string_view /*name*/, Label /*label*/) {
  position_ = position;
  in_sun_path_ = false;
  if (position > directory_position_ + 1) visit_unused_directory();
}

void NamedFiles::omitted() { is_complete_ &= !call_->has(Trait::lists_descriptors); }

void NamedFiles::string(Bytes bytes, bool truncated, StringStyle style) {
  if (truncated || bytes.empty()) return;
  if (in_sun_path_ && style != StringStyle::abstract) {
    return visit_path(as_text(bytes), NamedFile::Source::socket_name);
  }
  const bool is_link_target = position_ == 0 && call_->has(Trait::makes_symbolic_link);
  if (depth_ == 0 && style == StringStyle::text && takes_paths_ && !is_link_target) {
    visit_path(as_text(bytes), NamedFile::Source::path);
  }
}

void NamedFiles::descriptor(const Descriptor& descriptor) {
  if (depth_ != 0) return visit_descriptor(descriptor, NamedFile::Source::listed, position_);
  if (!descriptor.is_directory_base) {
    return visit_descriptor(descriptor, NamedFile::Source::descriptor, position_);
  }
  visit_unused_directory();
  directory_ = descriptor;
  directory_position_ = position_;
}

void NamedFiles::visit_descriptor(const Descriptor& descriptor, NamedFile::Source source,
                                  unsigned position) {
  const std::optional<DescriptorTarget> target = DescriptorTarget::of(descriptor);
  const std::string_view path = target ? target->path(of_descriptor_) : "";
  if (!path.empty()) (*visit_)({path, source, position});
}

void NamedFiles::visit_path(std::string_view path, NamedFile::Source source) {
  const Descriptor base =
      directory_.value_or(Descriptor{AT_FDCWD, true, Phase::entry, &call_->captured});
  directory_.reset();
  std::string_view directory = "/";
  if (!path.starts_with('/')) {
    const std::optional<DescriptorTarget> target = DescriptorTarget::of(base);
    directory = target ? target->path(of_descriptor_) : "";
  }
  if (!directory.starts_with('/')) {
    is_complete_ &= base.number != AT_FDCWD;  // any other descriptor was not a directory
    return (*visit_)({path, source, position_});
  }
  const size_t length = append_names(joined_, append_names(joined_, 0, directory), path);
  (*visit_)({length == 0 ? "/" : std::string_view(joined_.data(), length), source, position_});
}

// With a null or empty path, a call acts on the directory descriptor itself.
void NamedFiles::visit_unused_directory() {
  if (directory_ && directory_->number != AT_FDCWD) {
    visit_descriptor(*directory_, NamedFile::Source::descriptor, directory_position_);
  }
  directory_.reset();
}

}  // namespace pfx
