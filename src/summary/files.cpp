#include "pfx/summary/files.hpp"

#include <optional>
#include "described/trait.hpp"
#include "pfx/base/words.hpp"
#include "pfx/plan/meaning_copies.hpp"

namespace pfx {
namespace {

constexpr size_t most_real_paths = 10'000;
constexpr size_t most_connects = 100'000;

}  // namespace

CaptureOptions FileFinder::copies(Abi abi, const Syscall* syscall, SummaryKeys by) {
  CaptureOptions options = copies_for_paths(abi, syscall);
  options.merge(copies_for_waits(abi, syscall));
  // The rest of a list is of no use here, and may be long.
  if (syscall && syscall->has(Trait::polls)) options.descriptors = false;
  const bool has_address = by.has(SummaryBy::peer) && syscall && syscall->in(SyscallClass::net);
  if (has_address || (syscall && syscall->has(Role::messages)))
    options.merge(copies_for_transfers(syscall, 0));
  return options;
}

std::span<const FileUse> FileFinder::files_of(const Call& call) {
  count_ = 0;
  node_ = call.thread->node;
  const CallMeaning& meaning = reader_.read(call);
  if (const auto awaited = meaning.awaited(); awaited && use_of(*awaited, {}))
    return std::span(files_).first(count_);
  named_files_.for_each_path(meaning, [this](const NamedFile& file) {
    if (names_file(file.role)) use_of(file.path);
  });
  const bool has_path = count_ != 0;
  if (finds_peers_) note_connect(meaning);

  bool lacks_descriptor = false;
  find_transfers(meaning, transfers_);
  for (const Transfer& transfer : transfers_) {
    FileUse* file = use_of(transfer.descriptor, *transfer.address);
    lacks_descriptor |= file == nullptr && transfer.descriptor.number >= 0;
    if (file)
      (transfer.direction == DataDirection::read ? file->bytes_read : file->bytes_written) +=
          transfer.bytes;
  }
  for (const CallMeaning::GivenDescriptor& given : meaning.descriptors) {
    if (!transfers_.empty() || given.is_listed) continue;
    if (given.is_directory_base ? has_path : given.number < 0) continue;
    lacks_descriptor |= use_of(given, {}) == nullptr;
  }
  const bool is_new_peer = finds_peers_ && meaning.descriptor(Role::accepting);
  if (meaning.returned && (has_path || is_new_peer || (count_ == 0 && !lacks_descriptor)))
    take_opened_file(*meaning.returned);
  // A call on a descriptor that is not open must not vanish.
  if (count_ == 0 && lacks_descriptor) use_of(unknown_file);
  return std::span(files_).first(count_);
}

FileUse& FileFinder::use_of(std::string_view identity, std::string_view peer) {
  for (FileUse& file : std::span(files_).first(count_)) {
    if (file.identity == identity && file.peer == peer) return file;
  }
  if (count_ == files_.size()) files_.emplace_back();
  FileUse& file = files_[count_++];
  file.identity = identity;
  file.peer = peer;
  file.label.clear();
  file.socket.reset();
  file.bytes_read = file.bytes_written = 0;
  return file;
}

FileUse* FileFinder::use_of(const Descriptor& descriptor, const SocketAddress& address) {
  const std::optional<DescriptorTarget> target = DescriptorTarget::of(descriptor);
  const std::string_view path = target ? target->path(path_) : "";
  if (!target || path.empty()) return nullptr;
  FileUse& file = use_of(path, finds_peers_ ? peer_of(descriptor, address) : "");
  file.socket = Socket::of(descriptor);
  socket_.clear();
  if (target->append_socket(socket_)) file.label = socket_.view();
  return &file;
}

std::string FileFinder::peer_of(const Descriptor& descriptor, const SocketAddress& address) {
  const std::optional<Socket> socket = Socket::of(descriptor);
  if (!socket) return "";
  if (!address.empty() && !socket->is_tcp()) return address.text();
  const auto named = connected_to_.find(key_on(node_, socket->inode()));
  return named != connected_to_.end() ? named->second : socket->peer();
}

void FileFinder::note_connect(const CallMeaning& meaning) {
  const Descriptor* const connecting = meaning.descriptor(Role::connecting);
  const std::optional<Socket> socket = connecting ? Socket::of(*connecting) : std::nullopt;
  if (!socket) return;
  if (connected_to_.size() >= most_connects) connected_to_.clear();
  connected_to_[key_on(node_, socket->inode())] = meaning.address().text();
}

// What an open returns is its file with every link followed, which is how later calls name it.
void FileFinder::take_opened_file(const Descriptor& opened) {
  const FileUse* file = use_of(opened, {});
  if (file == nullptr) return;
  FileUse& named = files_.front();
  if (file != &named) {
    // A link at the path's end is a file of its own, and those under /proc differ by process.
    const bool is_same_file = file_name(named.identity) == file_name(file->identity) &&
                              named.identity.starts_with('/') &&
                              !named.identity.starts_with("/proc/");
    if (is_same_file && real_paths_.size() < most_real_paths) {
      std::string& real = real_paths_.try_emplace(named.identity, file->identity).first->second;
      if (real != file->identity) real.clear();
    }
    named = *file;
  }
  count_ = 1;
}

const std::string& FileFinder::real_path(const std::string& path) const {
  const auto found = real_paths_.find(path);
  return found == real_paths_.end() || found->second.empty() ? path : found->second;
}

}  // namespace pfx
