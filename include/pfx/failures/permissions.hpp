#pragma once

#include <optional>
#include <vector>

#include "pfx/failures/followed_path.hpp"

namespace pfx {

// Who made a call, as the kernel's check of a file's mode sees it.
class CallCredentials {
 public:
  // Empty if the call has none.
  static std::optional<CallCredentials> of(const Call& call);

  uint32_t uid() const { return ids_.uid; }
  // access() checks the real ids, and every other call the effective ones.
  bool has_two_identities() const { return ids_.uid != ids_.real_uid || ids_.gid != ids_.real_gid; }
  // `wanted` is made of R_OK, W_OK and X_OK. False wherever the facts leave a doubt.
  bool is_denied(unsigned wanted, const Place& place) const;
  bool is_stopped_by_sticky_bit(const Place& folder, const Place& entry) const;

 private:
  bool may_have_capability_for(unsigned wanted, const Place& place) const;
  // Empty if it has more groups than were captured.
  std::optional<bool> is_in_group(uint32_t gid) const;
  bool has(unsigned capability) const { return ids_.capabilities >> capability & 1; }

  pfx_credentials ids_{};
  std::vector<uint32_t> groups_;
};

}  // namespace pfx
