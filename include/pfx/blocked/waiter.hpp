// What /proc tells about one thread's wait, and its form in the record stream. Names are raw bytes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "pfx/base/bytes.hpp"
#include "pfx/records/waiter.h"

namespace pfx {

// A thread, or a process under its leader's id.
struct Party {
  uint32_t pid = 0;
  uint32_t tid = 0;
  std::string comm;
};

// One of the descriptors that a poll, a select or an epoll set waits on.
struct Watched {
  int fd = 0;
  std::string label;
  std::vector<Party> peers;  // at the other end
};

struct Waiter {
  // Of parties and of descriptors. The rest are only counted.
  static constexpr size_t most_listed = 64;

  bool sleeps() const { return state == 'S' || state == 'D'; }

  Party thread;
  char state = 'R';  // the letter that ps shows
  std::string wait_in;
  bool is_sampled = false;  // it has a LastSample if it was running as the trace ended

  bool in_call = false;       // if so, the next three say which
  bool outside_call = false;  // neither is set if it is not known
  uint32_t number = 0;
  uint64_t first_argument = 0;
  std::string call_name;  // empty if the ABI is unknown

  pfx_relation relation = PFX_RELATION_NONE;
  std::vector<Party> parties;
  uint32_t unlisted_parties = 0;
  std::string lock;            // describes it, if it is one of a language runtime
  bool is_unaccepted = false;  // they have yet to accept its connection
  std::vector<Watched> watched;
  uint32_t unlisted_descriptors = 0;

  bool deadlocked = false;
  uint32_t next_in_cycle = 0;
};

void append_waiter(std::vector<std::byte>& stream, const Waiter& waiter, uint64_t time_ns);
// Any bytes are safe to give it.
Waiter read_waiter(Bytes record);

}  // namespace pfx
