#include "pfx/summary/files.hpp"
#include "described/trait.hpp"

#include <algorithm>
#include <utility>

namespace pfx {

namespace {

// The most messages that the kernel takes in one sendmmsg or recvmmsg.
constexpr uint32_t max_messages = 1024;

}  // namespace

FileFinder::FileFinder(const TraceContext& context)
    : decoder_({.string_limit = max_messages}, context) {}

CaptureOptions FileFinder::copies(Abi /*abi*/, const Syscall* syscall) {
  return {.memory = syscall && syscall->has(Trait::moves_many_messages),
          .string_limit = max_messages,
          .descriptors = true,
          .paths = true};
}

std::span<const FileUse> FileFinder::files_of(const Call& call) {
  count_ = 0;
  has_path_ = follows_directory_ = false;
  takes_paths_ = true;
  is_link_target_ = call.has(Trait::makes_symbolic_link);
  const bool has_more = decoder_.arguments(call, CallPart::entry, *this);
  takes_paths_ = false;  // one that the call hands back, as readlink does, was not used
  if (has_more) decoder_.arguments(call, CallPart::exit, *this);
  if (count_ == 0 || has_path_) take_result(call);
  count_bytes(call);
  drop_unknown_and_repeated();
  return std::span(files_).first(count_);
}

FileUse& FileFinder::add_file() {
  count_ = std::min(count_ + 1, files_.size());
  FileUse& file = files_[count_ - 1];
  file.identity.clear();
  file.label.clear();
  file.bytes_read = file.bytes_written = 0;
  return file;
}

void FileFinder::descriptor(const Descriptor& descriptor) {
  if (depth_ != 0 || (descriptor.number < 0 && !descriptor.is_directory_base)) return;
  FileUse& file = add_file();
  follows_directory_ = descriptor.is_directory_base;
  const std::optional<DescriptorTarget> target = DescriptorTarget::of(descriptor);
  if (!target) return;
  file.identity = target->path(path_);
  socket_.clear();
  if (target->append_socket(socket_)) file.label = socket_.view();
}

void FileFinder::string(Bytes bytes, bool /*truncated*/, StringStyle style) {
  if (depth_ != 0 || style != StringStyle::text || !takes_paths_ || is_link_target_) return;
  const bool has_directory = std::exchange(follows_directory_, false);
  std::string_view path = as_text(bytes);
  if (path.empty()) return;
  has_path_ = true;
  std::string& whole = (has_directory ? files_[count_ - 1] : add_file()).identity;
  if (path.front() == '/' || whole.empty()) {
    whole = path;
    return;
  }
  if (path.starts_with("./")) path.remove_prefix(2);
  if (path.empty() || path == ".") return;
  if (whole.back() != '/') whole += '/';
  whole += path;
}

// What an open returns is its file with every link followed, which is how later calls name it.
void FileFinder::take_result(const Call& call) {
  const size_t named = count_;
  decoder_.result(call, *this);
  if (count_ == named) return;
  const bool is_known = !files_[named].identity.empty();
  if (is_known) std::swap(files_.front(), files_[named]);
  count_ = is_known ? 1 : named;
}

void FileFinder::count_bytes(const Call& call) {
  if (count_ == 0 || call.result <= 0) return;
  auto moved = static_cast<uint64_t>(call.result);
  if (call.has(Trait::moves_many_messages)) {
    moved = 0;
    decoder_.data_buffers(call, [&moved](const DataBuffer& buffer) { moved += buffer.length; });
  }
  FileUse& first = files_.front();
  FileUse& last = files_[count_ - 1];
  if (call.has(Trait::reads)) first.bytes_read = moved;
  if (call.has(Trait::writes)) first.bytes_written = moved;
  if (call.has(Trait::copies_first_to_last)) first.bytes_read = last.bytes_written = moved;
  if (call.has(Trait::copies_last_to_first)) last.bytes_read = first.bytes_written = moved;
}

void FileFinder::drop_unknown_and_repeated() {
  size_t kept = 0;
  for (FileUse& file : std::span(files_).first(count_)) {
    if (file.identity.empty()) continue;
    const std::span earlier = std::span(files_).first(kept);
    const auto same = std::ranges::find(earlier, file.identity, &FileUse::identity);
    if (same != earlier.end()) {
      same->bytes_read += file.bytes_read;
      same->bytes_written += file.bytes_written;
    } else if (FileUse& place = files_[kept++]; &place != &file) {
      std::swap(place, file);
    }
  }
  // A call on a descriptor that is not open must not vanish.
  if (kept == 0 && count_ > 0) files_[kept++].identity = "(unknown)";
  count_ = kept;
}

}  // namespace pfx
