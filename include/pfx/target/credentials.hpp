#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace pfx {

struct Credentials {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
};

// From a user's name or number, or UID:GID, which needs no user database. Throws Error.
Credentials credentials_of(const std::string& user);

// Makes them this process's own, for good. Returns 0 or an errno.
int assume(const Credentials& credentials);

}  // namespace pfx
