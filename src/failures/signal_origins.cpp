#include "pfx/failures/signal_origins.hpp"

#include <csignal>

#include "pfx/records/failures.h"

namespace pfx {
namespace {

// The start of a siginfo_t on a 64-bit host.
struct InfoStart {
  int number, error, code, padding;
  union {
    struct {
      uint32_t pid, uid;
    } sender;
    uint64_t address;
  };
  uint32_t syscall;
};

uint64_t bit_of_signal(int number) { return uint64_t{1} << ((number - 1) & (last_signal - 1)); }

SignalOrigin origin_in_kernel(const InfoStart& info, const Process& receiver) {
  constexpr int by_seccomp = 1;  // SYS_SECCOMP
  SignalOrigin origin{.kind = SignalOrigin::Kind::kernel};
  const bool is_fault = info.number == SIGSEGV || info.number == SIGBUS || info.number == SIGILL ||
                        info.number == SIGFPE;
  if (is_fault && info.code > 0 && info.code != SI_KERNEL) origin.address = info.address;
  if (info.number == SIGSYS && info.code == by_seccomp) {
    NameBuffer name;
    origin.kind = SignalOrigin::Kind::seccomp;
    origin.refused_call = syscall_name(receiver.abi, info.syscall, 0, name);
  }
  return origin;
}

Sender sender_of(const pfx_sent_signal& sent, Bytes record) {
  const std::string_view command = as_text(bytes_after(record, sizeof sent));
  Sender sender{{sent.sender_pid, std::string(until_nul(bytes_of(sent.sender_comm))),
                 std::string(command.substr(0, sent.command_bytes)),
                 (sent.header.flags & PFX_SENT_COMMAND_IS_CUT) != 0},
                sent.sender_uid};
  if (sent.parent_pid != 0) {
    sender.parent = std::make_shared<NamedProcess>(
        NamedProcess{sent.parent_pid, std::string(until_nul(bytes_of(sent.parent_comm)))});
  }
  return sender;
}

// The kernel sends these in the name of the process whose write has failed.
bool is_for_failed_write(int number) { return number == SIGPIPE || number == SIGXFSZ; }

}  // namespace

std::shared_ptr<NamedProcess> SignalOrigins::add_sent(const Process& receiver, Bytes record) {
  using Kind = SignalOrigin::Kind;
  const auto sent = load<pfx_sent_signal>(record);
  const auto info = load<InfoStart>(bytes_of(sent.info));
  if (info.number < 1 || info.number > last_signal) return nullptr;
  announced_ |= bit_of_signal(info.number);
  SignalOrigin& origin = origins_[info.number];
  const bool is_own = sent.sender_pid == receiver.pid;
  if (sent.header.flags & PFX_SENT_BY_OOM_KILLER) {
    // It also marks a process that someone else has just killed.
    if (origin.kind != Kind::process && origin.kind != Kind::itself) origin.kind = Kind::oom_killer;
  } else if (info.number == SIGKILL && origin.kind != Kind::unknown) {
    return nullptr;  // the first one has done it
  } else if (!(sent.header.flags & PFX_SENT_BY_PROCESS) ||
             (is_own && is_for_failed_write(info.number))) {
    origin = origin_in_kernel(info, receiver);
  } else if (is_own && origin.kind != Kind::unknown && origin.kind != Kind::itself) {
    origin.was_raised_again = true;
  } else {
    origin = {.kind = is_own ? Kind::itself : Kind::process, .sender = sender_of(sent, record)};
    return is_own ? nullptr : origin.sender.parent;
  }
  return nullptr;
}

void SignalOrigins::add_delivered(const Signal& signal, const TraceContext& context) {
  if (signal.number < 1 || signal.number > last_signal) return;
  SignalOrigin& origin = origins_[signal.number];
  const auto info = load<InfoStart>(signal.info);
  if (!(announced_ & bit_of_signal(signal.number))) {
    const bool is_from_process = info.code == SI_USER || info.code == SI_TKILL;
    const Thread* const sender =
        is_from_process ? context.find_thread_seen_by(*signal.thread, info.sender.pid) : nullptr;
    if (info.code > 0) {
      origin = origin_in_kernel(info, *signal.thread->process);
    } else if (sender != nullptr && sender->pid != signal.thread->pid) {
      const Process& process = *sender->process;
      origin = {
          .kind = SignalOrigin::Kind::process,
          .sender = {{process.pid, sender->comm, process.command_line, process.command_is_cut},
                     sender->uid}};
    } else if (sender == nullptr) {
      origin = {};
    }
  }
  // The stack of a crash is that of the fault, and not that of its handler.
  const std::optional<Bytes> frames = signal.captured.find(PFX_ITEM_FRAMES, Phase::entry);
  if (frames && origin.stack.empty()) origin.stack = as_text(*frames);
}

SignalOrigin SignalOrigins::of(int signal) const {
  const auto found = origins_.find(signal);
  return found == origins_.end() ? SignalOrigin{} : found->second;
}

}  // namespace pfx
