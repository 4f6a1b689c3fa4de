#pragma once

#include <optional>
#include <vector>

#include "described/trait.hpp"
#include "pfx/decode/socket.hpp"
#include "pfx/decode/walker.hpp"

namespace pfx {

// What one call means, from the roles and effects that its description declares. Filters and
// reports ask this, and never how a call is printed. It is valid for as long as the call is.
struct CallMeaning {
  struct GivenDescriptor : Descriptor {
    Role role = Role::none;
    bool is_listed = false;  // inside an array or struct, such as poll's
    bool is_base = false;    // a path starts from it, so the call is not about the directory itself
  };
  struct MadeDescriptor : Descriptor {
    bool follows(Effect effect) const { return effects & static_cast<uint32_t>(effect); }

    uint32_t effects = 0;  // of the constants since the one before it, such as its message's type
  };
  struct Path {
    std::string_view text;
    Role role = Role::path;
    Descriptor base;  // what a relative one starts from
  };
  struct Address : SocketAddress {
    bool is_given = false;  // and not handed back
  };

  bool asks_for(Effect effect) const { return effects & static_cast<uint32_t>(effect); }
  // The register or field of the first member that has this role in this call.
  std::optional<uint64_t> number(Role role) const;
  // The first that is no part of a list: with this role, or without one, with any.
  const GivenDescriptor* descriptor(std::optional<Role> role = {}) const;
  const SocketAddress& address(size_t message = 0) const;
  // The call's error, or the earlier one that it fetched from a socket.
  int error() const;
  // Of a poll, select or epoll_wait: the file that ended it, or if none did, the only one that it
  // watched. Its number is not known. Empty if there is no such file, or it was not captured.
  std::optional<Descriptor> awaited() const;

  const Call* call = nullptr;
  std::vector<GivenDescriptor> descriptors;
  std::vector<MadeDescriptor> made;    // handed back, in memory or as the result
  std::optional<Descriptor> returned;  // the last of those, if it is the result
  std::vector<Path> paths;             // those that name files
  std::optional<Path> empty_path;      // or a null one: the call is about its `base` itself
  std::vector<Address> addresses;      // one for each message, or else the call's own
  std::vector<DataBuffer> buffers;     // but not those of netlink
  std::vector<std::pair<Role, uint64_t>> numbers;
  uint32_t effects = 0;
  bool lacks_listed = false;  // a list of descriptors was not captured whole
  bool lacks_path = false;    // one that the kernel could read was not captured
};

// It keeps its buffers from call to call, so a steady flow of calls allocates nothing.
class MeaningReader final : RoleSink {
 public:
  // Valid until the next read().
  const CallMeaning& read(const Call& call);

 private:
  void begin_role(Role role, uint64_t number) override;
  void end_role() override { roles_.pop_back(); }
  void effects(uint32_t bits) override;
  void socket_address(Bytes sockaddr, Phase phase) override;
  void data_buffer(const DataBuffer& buffer) override { meaning_.buffers.push_back(buffer); }
  void argument(unsigned position, std::string_view name, Label label) override;
  void begin(Compound /*compound*/, std::string_view /*name*/) override { ++depth_; }
  void end(Compound /*compound*/) override { --depth_; }
  void omitted() override { meaning_.lacks_listed |= role() == Role::poll_list; }
  // A set that is too large to be labelled has numbers in the place of its descriptors.
  void integer(uint64_t /*value*/, Radix /*radix*/) override {
    meaning_.lacks_listed |= role() == Role::descriptor_set;
  }
  void address(uint64_t address) override;
  void string(Bytes bytes, bool truncated, StringStyle style) override;
  void descriptor(const Descriptor& descriptor) override;
  void add_path(std::string_view text);
  Role role() const { return roles_.empty() ? Role::none : roles_.back(); }

  CallMeaning meaning_;
  std::vector<Role> roles_;  // of the members that are being walked, the innermost last
  unsigned depth_ = 0;
  uint32_t recent_effects_ = 0;
  bool in_result_ = false;
  unsigned position_ = 0;
  unsigned base_position_ = 0;  // of the argument that follows a directory's descriptor; else 0
};

inline bool waits_for_files(const Syscall& syscall) {
  return syscall.has(Role::poll_list, Role::descriptor_set, Role::epoll_set);
}

inline bool names_file(Role role) { return role >= Role::path && role <= Role::executed; }

}  // namespace pfx
