#pragma once

#include <map>
#include <string>

#include "pfx/decode/named_files.hpp"
#include "pfx/events/per_thread.hpp"
#include "pfx/plan/compiler.hpp"

namespace pfx {

// What a call tried to do, and to what.
struct Attempt {
  enum class Kind : uint8_t {
    look,  // at a path, as stat and access do
    open,
    execute,
    change,  // a path: create, remove, rename, and so on
    connect,
    bind,
    transfer,
    other,
  };

  bool is_on_path() const { return kind <= Kind::change; }

  Kind kind = Kind::other;
  std::string name;  // of the call
  int error = 0;
  std::string subject;      // a path, an address or a descriptor's file; raw bytes
  std::string destination;  // the second path, as of a rename
  bool writes = false;      // of an open
  bool wants_folder = false;
  bool is_datagram = false;
  bool found_program = false;  // as in Call
};

// Whether a success of this call can show that an earlier failure was not for good.
bool can_make_up_for_failure(const Syscall* syscall);
CaptureOptions copies_for_attempts(Abi abi, const Syscall* syscall);

// The paths that a call looks up, a Unix socket's among them.
std::vector<CallMeaning::Path> paths_of(const CallMeaning& meaning);

// A connect that does not block ends in a later call, which this gives the connect's name and
// address. So it must see all calls of a process.
class AttemptReader {
 public:
  Attempt read(const CallMeaning& meaning);
  void forget(const Process& process) { connecting_.erase(process); }

 private:
  struct Connecting {
    Attempt attempt;
    uint64_t inode = 0;
  };

  void read_paths(const CallMeaning& meaning, Attempt& attempt);
  void read_address(const CallMeaning& meaning, const Descriptor& socket, Attempt& attempt);
  bool finish_connect(const CallMeaning& meaning, const Descriptor& socket, Attempt& attempt);
  std::string label_of(const Descriptor& descriptor);

  NamedFiles named_files_;
  PathBuffer buffer_{};
  PerProcess<std::map<int, Connecting>> connecting_;  // by descriptor
};

}  // namespace pfx
