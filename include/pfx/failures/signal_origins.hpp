#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "pfx/events/events.hpp"

namespace pfx {

// A process, which need not be traced. What is unknown is 0 or empty.
struct NamedProcess {
  uint32_t pid = 0;
  std::string comm;
  std::string command_line;
  bool command_is_cut = false;
};

struct Sender : NamedProcess {
  uint32_t uid = 0;
  std::shared_ptr<NamedProcess> parent;  // its command line comes later, if at all
};

// Where a signal came from.
struct SignalOrigin {
  enum class Kind : uint8_t { unknown, kernel, oom_killer, seccomp, itself, process };

  Kind kind = Kind::unknown;
  Sender sender;                    // for the last two kinds
  std::optional<uint64_t> address;  // of a fault
  std::string refused_call;         // by seccomp
  std::string stack;                // as FrameTable::stack_of() gives it
  bool was_raised_again = false;    // by the process itself, as a handler does when it is done
};

// The latest origin of each signal that one process has been sent.
class SignalOrigins {
 public:
  // Takes a pfx_sent_signal record. Returns the sender's parent, if it has one.
  std::shared_ptr<NamedProcess> add_sent(const Process& receiver, Bytes record);
  // Adds the stack. In a recording without senders, this is all that is known.
  void add_delivered(const Signal& signal, const TraceContext& context);
  SignalOrigin of(int signal) const;

 private:
  std::map<int, SignalOrigin> origins_;
  uint64_t announced_ = 0;  // bit N - 1 is set if signal N has had a record
};

}  // namespace pfx
