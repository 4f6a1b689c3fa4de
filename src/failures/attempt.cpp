#include "pfx/failures/attempt.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>

#include "pfx/decode/transfers.hpp"
#include "pfx/plan/meaning_copies.hpp"

namespace pfx {
namespace {

Attempt::Kind kind_of_path(const CallMeaning& meaning, const CallMeaning::Path& first) {
  if (meaning.paths.size() > 1) return Attempt::Kind::change;
  if (first.role == Role::path || meaning.asks_for(Effect::only_look_up))
    return Attempt::Kind::look;
  if (first.role == Role::executed) return Attempt::Kind::execute;
  return first.role == Role::opened ? Attempt::Kind::open : Attempt::Kind::change;
}

uint64_t inode_of(const Descriptor& descriptor) {
  const std::optional<DescriptorTarget> target = DescriptorTarget::of(descriptor);
  return target ? target->facts().inode : 0;
}

}  // namespace

bool can_make_up_for_failure(const Syscall* syscall) {
  return syscall && (syscall->in(SyscallClass::file) ||
                     syscall->has(Role::connecting, Role::bound, Role::option_value));
}

CaptureOptions copies_for_attempts(Abi abi, const Syscall* syscall) {
  CaptureOptions options = copies_for_exact_paths(abi, syscall);
  options.most_labels = 4;
  // openat2's flags are in memory, and so are addresses.
  if (syscall && syscall->has(Role::opened, Role::connecting, Role::bound, Role::option_value))
    options.merge(copies_for_transfers(syscall, 0));
  return options;
}

std::vector<CallMeaning::Path> paths_of(const CallMeaning& meaning) {
  const bool binds = meaning.descriptor(Role::bound) != nullptr;
  const std::string_view name = meaning.address().path();
  if (name.empty() || !(binds || meaning.descriptor(Role::connecting))) return meaning.paths;
  const Descriptor working_directory{AT_FDCWD, true, Phase::entry, &meaning.call->captured};
  return {{name, binds ? Role::created : Role::peer_address, working_directory}};
}

Attempt AttemptReader::read(const CallMeaning& meaning) {
  const Call& call = *meaning.call;
  NameBuffer name;
  Attempt attempt{.name = std::string(syscall_name(call.abi, call.number, call.subcall, name)),
                  .error = meaning.error(),
                  .found_program = call.found_program};
  const CallMeaning::GivenDescriptor* given = meaning.descriptor(Role::destination);
  if (given == nullptr) given = meaning.descriptor();
  if (!meaning.paths.empty()) {
    read_paths(meaning, attempt);
  } else if (given != nullptr && (given->role == Role::connecting || given->role == Role::bound)) {
    read_address(meaning, *given, attempt);
  } else if (given != nullptr && !finish_connect(meaning, *given, attempt) && attempt.error != 0) {
    attempt.subject = label_of(*given);
    if (moves_data(*call.syscall())) attempt.kind = Attempt::Kind::transfer;
  }
  return attempt;
}

void AttemptReader::read_paths(const CallMeaning& meaning, Attempt& attempt) {
  attempt.kind = kind_of_path(meaning, meaning.paths.front());
  attempt.writes = meaning.asks_for(Effect::write) || meaning.asks_for(Effect::create);
  attempt.wants_folder = meaning.asks_for(Effect::need_directory);
  attempt.subject = named_files_.exact_path(meaning, meaning.paths.front());
  if (meaning.paths.size() > 1)
    attempt.destination = named_files_.exact_path(meaning, meaning.paths.back());
}

void AttemptReader::read_address(const CallMeaning& meaning, const Descriptor& socket,
                                 Attempt& attempt) {
  const std::vector<CallMeaning::Path> paths = paths_of(meaning);
  const std::optional<Socket> known = Socket::of(socket);
  attempt.kind = meaning.descriptor(Role::bound) ? Attempt::Kind::bind : Attempt::Kind::connect;
  attempt.is_datagram = known && known->is_udp();
  attempt.subject = paths.empty() ? meaning.address().text()
                                  : std::string(named_files_.exact_path(meaning, paths.front()));
  if (attempt.error == EISCONN) attempt.error = 0;  // the program asked whether it had finished
  std::map<int, Connecting>& connecting = connecting_[*meaning.call->thread->process];
  if (attempt.error == EINPROGRESS) {
    connecting[socket.number] = {attempt, inode_of(socket)};
  } else if (attempt.error != EALREADY) {
    connecting.erase(socket.number);
  }
}

bool AttemptReader::finish_connect(const CallMeaning& meaning, const Descriptor& socket,
                                   Attempt& attempt) {
  const int error = attempt.error;
  const bool is_fetched = meaning.asks_for(Effect::fetch_error) && meaning.call->error() == 0;
  std::map<int, Connecting>* const connecting = connecting_.find(*meaning.call->thread->process);
  if (connecting == nullptr || !(is_fetched || error == ECONNREFUSED)) return false;
  const auto found = connecting->find(socket.number);
  if (found == connecting->end() || found->second.inode != inode_of(socket)) return false;
  // SO_ERROR is also 0 while the handshake goes on.
  const std::optional<Socket> known = Socket::of(socket);
  if (error == 0 && known && known->is_connecting()) return false;
  attempt = std::move(found->second.attempt);
  attempt.error = error;
  connecting->erase(found);
  return true;
}

// It leaves out what differs between a server's clients, so that their failures share a row.
std::string AttemptReader::label_of(const Descriptor& descriptor) {
  if (const std::optional<Socket> socket = Socket::of(descriptor)) {
    const bool is_server = socket->is(PFX_SOCKET_ACCEPTED) || !socket->has_peer();
    const std::string end = is_server ? socket->local().text() : socket->peer();
    if (end.empty() || end.starts_with("socket:"))
      return fmt::format("{} socket", socket->protocol());
    return socket->is(PFX_SOCKET_ACCEPTED) ? "a client of " + end : end;
  }
  const std::optional<DescriptorTarget> target = DescriptorTarget::of(descriptor);
  if (!target) return descriptor.number < 0 ? "" : fmt::format("descriptor {}", descriptor.number);
  const std::string_view path = target->path(buffer_);
  const bool is_numbered = path.starts_with("pipe:") || path.starts_with("socket:");
  return std::string(is_numbered ? path.substr(0, path.find(':')) : path);
}

}  // namespace pfx
