#include "pfx/decode/meaning.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <utility>

namespace pfx {

std::optional<uint64_t> CallMeaning::number(Role role) const {
  const auto found = std::ranges::find(numbers, role, &std::pair<Role, uint64_t>::first);
  return found == numbers.end() ? std::nullopt : std::optional(found->second);
}

const CallMeaning::GivenDescriptor* CallMeaning::descriptor(std::optional<Role> role) const {
  const auto found = std::ranges::find_if(descriptors, [&](const GivenDescriptor& given) {
    return !given.is_listed && given.role == role.value_or(given.role);
  });
  return found == descriptors.end() ? nullptr : &*found;
}

const SocketAddress& CallMeaning::address(size_t message) const {
  static constexpr SocketAddress none{};
  return message < addresses.size() ? static_cast<const SocketAddress&>(addresses[message]) : none;
}

int CallMeaning::error() const {
  const std::optional<uint64_t> value = number(Role::option_value);
  if (call->error() != 0 || !value || !asks_for(Effect::fetch_error)) return call->error();
  return load<int>(call->captured.memory(Phase::exit, *value, sizeof(int)));
}

std::optional<Descriptor> CallMeaning::awaited() const {
  if (!call->syscall() || !waits_for_files(*call->syscall())) return std::nullopt;
  const bool has_ready = call->state == CallState::returned && call->result > 0;
  const Descriptor file{PFX_AWAITED_DESCRIPTOR, true, has_ready ? Phase::exit : Phase::entry,
                        &call->captured};
  return DescriptorTarget::of(file) ? std::optional(file) : std::nullopt;
}

const CallMeaning& MeaningReader::read(const Call& call) {
  meaning_.call = &call;
  meaning_.descriptors.clear();
  meaning_.made.clear();
  meaning_.returned.reset();
  meaning_.paths.clear();
  meaning_.empty_path.reset();
  meaning_.addresses.clear();
  meaning_.buffers.clear();
  meaning_.numbers.clear();
  meaning_.effects = recent_effects_ = depth_ = base_position_ = 0;
  meaning_.lacks_listed = meaning_.lacks_path = in_result_ = false;

  const Syscall* const syscall = call.syscall();
  const schema::Description& description = schema::descriptions[syscall ? syscall->description : 0];
  Walker arguments(call, no_context(), max_string_limit, {}, *this);
  arguments.tell_roles_to(*this);
  if (description.arguments) arguments.walk_arguments(description.arguments, CallPart::whole);
  if (syscall && syscall->has(Role::made) && description.outcome && !arguments.failed()) {
    in_result_ = true;
    Walker result(call, no_context(), max_string_limit, {}, *this);
    result.tell_roles_to(*this);
    result.walk_result(description.outcome);
  }
  return meaning_;
}

void MeaningReader::begin_role(Role role, uint64_t number) {
  roles_.push_back(role);
  if (role == Role::message) {
    meaning_.addresses.emplace_back();
  } else if (!meaning_.number(role)) {
    meaning_.numbers.emplace_back(role, number);
  }
}

void MeaningReader::effects(uint32_t bits) {
  if (role() == Role::foreign) return;
  meaning_.effects |= bits;
  recent_effects_ |= bits;
}

void MeaningReader::socket_address(Bytes sockaddr, Phase phase) {
  if (role() != Role::peer_address && role() != Role::own_address) return;
  if (meaning_.addresses.empty()) meaning_.addresses.emplace_back();
  meaning_.addresses.back() = {SocketAddress::of(sockaddr), phase == Phase::entry};
}

void MeaningReader::argument(unsigned position, std::string_view /*name*/, Label /*label*/) {
  position_ = position;
}

// An input shows as its address if it was not captured. A call that faulted or was refused may
// have had none there.
void MeaningReader::address(uint64_t address) {
  if (address == 0 && names_file(role())) add_path("");
  const int error = meaning_.call->error();
  if (address == 0 || error == EFAULT || error == EINVAL) return;
  meaning_.lacks_path |= names_file(role());
  meaning_.lacks_listed |= role() == Role::poll_list || role() == Role::descriptor_set;
}

void MeaningReader::string(Bytes bytes, bool truncated, StringStyle /*style*/) {
  if (!names_file(role())) return;
  meaning_.lacks_path |= truncated && meaning_.call->error() != ENAMETOOLONG;
  if (!truncated) add_path(as_text(bytes));
}

void MeaningReader::add_path(std::string_view text) {
  const bool has_base = base_position_ != 0 && base_position_ == position_;
  if (text.empty()) {
    if (has_base) meaning_.empty_path = {text, role(), meaning_.descriptors.back()};
    return;
  }
  Descriptor base{AT_FDCWD, true, Phase::entry, &meaning_.call->captured};
  if (has_base) {
    meaning_.descriptors.back().is_base = true;
    base = meaning_.descriptors.back();
  }
  meaning_.paths.push_back({text, role(), base});
}

void MeaningReader::descriptor(const Descriptor& descriptor) {
  if (descriptor.phase == Phase::entry) {
    meaning_.descriptors.push_back({descriptor, role(), depth_ != 0});
    if (role() == Role::base) base_position_ = position_ + 1;
  } else if (role() != Role::foreign && (!in_result_ || depth_ == 0 || role() == Role::made)) {
    meaning_.made.push_back({descriptor, std::exchange(recent_effects_, 0)});
    if (in_result_) meaning_.returned = descriptor;
  }
}

}  // namespace pfx
