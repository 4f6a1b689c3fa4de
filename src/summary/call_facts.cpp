#include "pfx/summary/call_facts.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/in.h>
#include <algorithm>
#include <array>
#include <iterator>
#include <utility>
#include "described/trait.hpp"
#include "pfx/events/operation.hpp"

namespace pfx {
namespace {

// The most messages that the kernel takes in one sendmmsg or recvmmsg.
constexpr uint32_t max_messages = 1024;

constexpr std::pair<std::string_view, Wish> wish_names[] = {
    {"F_SETFD", Wish::set_close_on_exec},
    {"FIOCLEX", Wish::set_close_on_exec},
    {"FIOCLEX", Wish::close_on_exec},
    {"FIONCLEX", Wish::set_close_on_exec},
    {"CLONE_FILES", Wish::share_descriptors},
    {"CLOSE_RANGE_UNSHARE", Wish::unshare_descriptors},
    {"O_RDONLY", Wish::read},
    {"O_RDWR", Wish::read},
    {"O_RDWR", Wish::write},
    {"O_WRONLY", Wish::write},
    {"O_TRUNC", Wish::write},
    {"O_CREAT", Wish::create},
    {"O_EXCL", Wish::create_exclusively},
    {"MSG_PEEK", Wish::peek},
    {"MSG_ERRQUEUE", Wish::peek},
    {"SO_ERROR", Wish::pending_error},
};

void append_address(std::string& text, std::string_view host, uint16_t port) {
  const bool is_v6 = host.find(':') != std::string_view::npos;
  fmt::format_to(std::back_inserter(text), "{}{}{}:{}", is_v6 ? "[" : "", host, is_v6 ? "]" : "",
                 port);
}

std::string inet_address(int family, const void* host, uint16_t port) {
  std::string text;
  std::array<char, INET6_ADDRSTRLEN> name{};
  if (port != 0 && inet_ntop(family, host, name.data(), name.size()))
    append_address(text, name.data(), port);
  return text;
}

// An operation that skips its completion has no result, but one that sent too little would have.
uint64_t count_returned_by(const Call& call) {
  if (call.state == CallState::returned) return std::max<int64_t>(call.result, 0);
  const bool sent_all = has_outcome(call) && call.has(Trait::sends_one_buffer);
  return sent_all ? static_cast<uint32_t>(call.args[2]) : 0;
}

}  // namespace

CallFacts::CallFacts(const TraceContext& context)
    : decoder_({.string_limit = max_messages}, context) {}

CaptureOptions CallFacts::copies(const Syscall* syscall, uint32_t data_bytes) {
  const bool has_messages = syscall && syscall->has(Trait::moves_many_messages);
  return {.string_limit = has_messages ? max_messages : data_bytes, .descriptors = true};
}

bool CallFacts::moves_data(const Syscall& syscall) {
  return syscall.has(Trait::reads) || syscall.has(Trait::writes) ||
         syscall.has(Trait::copies_first_to_last) || syscall.has(Trait::copies_last_to_first);
}

void CallFacts::read(const Call& call) {
  given_.clear();
  made_.clear();
  transfers_.clear();
  addresses_.resize(std::max<size_t>(addresses_.size(), 1));
  for (size_t index = 0; index < std::max<size_t>(messages_, 1); ++index) addresses_[index].clear();
  messages_ = mode_ = wishes_ = depth_ = 0;
  decoder_.arguments(call, CallPart::whole, *this);
  field_ = Field::other;
  decoder_.result(call, *this);
  find_transfers(call);
  error_ = call.error();
  if (error_ == 0 && wishes(Wish::pending_error) && call.has(Trait::gets_socket_option)) {
    error_ = load<int>(call.captured.memory(Phase::exit, call.args[3], sizeof(int)));
  }
}

void CallFacts::argument(unsigned /*position*/, std::string_view name, Label /*label*/) {
  field_ = name == "mode" ? Field::mode : Field::other;
}

void CallFacts::item(std::string_view name, Label /*label*/) {
  if (name == "sin_port" || name == "sin6_port") field_ = Field::port;
  if (name == "sin_addr" || name == "sin6_addr") field_ = Field::host;
  if (name == "sun_path") field_ = Field::path;
  if (name == "msg_hdr" && ++messages_ > addresses_.size()) addresses_.emplace_back();
}

void CallFacts::integer(uint64_t value, Radix /*radix*/) {
  if (field_ == Field::host) return;
  const Field field = std::exchange(field_, Field::other);
  if (field == Field::mode) mode_ = value;
  if (field == Field::port) port_ = static_cast<uint16_t>(value);
}

void CallFacts::string(Bytes bytes, bool /*truncated*/, StringStyle style) {
  const Field field = std::exchange(field_, Field::other);
  std::string& text = addresses_[std::max<size_t>(messages_, 1) - 1];
  if (!text.empty()) return;
  if (field == Field::host) append_address(text, as_text(bytes), port_);
  if (field == Field::path)
    text.append(style == StringStyle::abstract ? "@" : "").append(as_text(bytes));
}

void CallFacts::flags(const Flags& flags) {
  for (const FlagPart& part : flags.parts) note_wish(part.name);
}

void CallFacts::note_wish(std::string_view constant) {
  const auto add = [this](Wish wish) { wishes_ |= 1U << static_cast<unsigned>(wish); };
  if (constant.ends_with("_CLOEXEC")) {
    add(constant.ends_with("_NO_CLOEXEC") ? Wish::survive_exec : Wish::close_on_exec);
  }
  for (const auto& [name, wish] : wish_names) {
    if (constant == name) add(wish);
  }
}

void CallFacts::descriptor(const Descriptor& descriptor) {
  if (descriptor.phase == Phase::exit) {
    made_.push_back(descriptor);
  } else if (depth_ == 0) {
    given_.push_back(descriptor);
  }
}

std::string_view CallFacts::address_of(size_t message) const {
  return message < addresses_.size() ? std::string_view(addresses_[message]) : "";
}

void CallFacts::find_transfers(const Call& call) {
  if (given_.empty() || wishes(Wish::peek)) return;
  const uint64_t result = count_returned_by(call);
  const bool forwards = call.has(Trait::copies_first_to_last);
  if (forwards || call.has(Trait::copies_last_to_first)) {
    transfers_.push_back(
        {given_.front(), forwards ? DataDirection::read : DataDirection::written, result});
    transfers_.push_back(
        {given_.back(), forwards ? DataDirection::written : DataDirection::read, result});
    return;
  }
  if (!call.has(Trait::reads) && !call.has(Trait::writes)) return;

  const bool has_messages = call.has(Trait::moves_many_messages);
  const size_t count = has_messages ? std::clamp<uint64_t>(result, 1, max_messages) : 1;
  for (size_t message = 0; message < count; ++message) {
    transfers_.push_back({given_.front(),
                          call.has(Trait::reads) ? DataDirection::read : DataDirection::written,
                          has_messages ? 0 : result,
                          {},
                          address_of(message)});
  }
  if (result == 0) return;
  decoder_.data_buffers(call, [this, has_messages](const DataBuffer& buffer) {
    const size_t message = std::max(buffer.message_index, 0);
    if (message >= transfers_.size()) return;
    Transfer& transfer = transfers_[message];
    if (has_messages) transfer.bytes += buffer.length;
    if (transfer.data.empty()) transfer.data = buffer.bytes;
  });
}

std::optional<Socket> Socket::of(const Descriptor& descriptor) {
  constexpr uint16_t multipath_tcp = 262;
  const std::optional<DescriptorTarget> target = DescriptorTarget::of(descriptor);
  if (!target) return std::nullopt;
  Socket socket;
  socket.inode_ = target->facts().inode;
  const pfx_endpoints& ends = socket.ends_ = target->endpoints();
  const bool is_inet = ends.family == AF_INET || ends.family == AF_INET6;
  const bool is_tcp = ends.protocol == IPPROTO_TCP || ends.protocol == multipath_tcp;
  if (socket.is_unix() || (is_inet && (is_tcp || socket.is_udp()))) return socket;
  return std::nullopt;
}

bool Socket::is_unix() const { return ends_.family == AF_UNIX; }

bool Socket::is_udp() const { return ends_.protocol == IPPROTO_UDP; }

std::string Socket::local() const {
  if (!is_unix()) return inet_address(ends_.family, ends_.local, ends_.local_port);
  const std::string_view name(ends_.name, std::min<size_t>(ends_.name_length, sizeof ends_.name));
  if (name.starts_with('\0')) return "@" + std::string(name.substr(1));
  return std::string(name.substr(0, name.find('\0')));
}

std::string Socket::peer() const {
  if (!is_unix()) return inet_address(ends_.family, ends_.remote, ends_.remote_port);
  return ends_.peer != 0 ? fmt::format("socket:[{}]", ends_.peer) : "";
}

}  // namespace pfx
