#include "pfx/failures/weight.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cerrno>

#include "pfx/failures/followed_path.hpp"

namespace pfx {
namespace {

constexpr const char* incidental_paths[] = {
    // The loader and the C library.
    "/etc/ld.so.*", "*/glibc-hwcaps/*", "*/nscd/socket", "*/gconv-modules*", "*/charset.alias",
    "/etc/suid-debug", "/etc/nsswitch.conf", "/etc/host.conf", "/etc/gai.conf", "/etc/localtime",
    "/run/systemd/userdb*",
    // Translations and locales.
    "*.mo", "*/locale/*", "*/locale-langpack/*",
    // What libraries ask about the machine.
    "/dev/tty", "/sys/fs/cgroup/*", "/sys/kernel/mm/*", "/sys/devices/system/*", "*/selinux",
    "/etc/selinux/*", "/proc/sys/crypto/*", "/proc/[0-9]*/*", "/etc/gcrypt/*", "/etc/gnutls/*",
    "*/openssl.cnf", "/etc/gitattributes",
    // Python's start, its caches, and its search for the source of "<string>".
    "*/pyvenv.cfg", "*._pth", "*/pybuilddir.txt", "*/python3*.zip", "*/__pycache__*",
    "*/__init__.*", "*/<*>",
    // Compilers and the JVM.
    "*.gch", "*/.hotspot*", "*/hsperfdata_*"};

bool is_incidental(const std::string& path) {
  return std::ranges::any_of(incidental_paths, [&](const char* pattern) {
    return fnmatch(pattern, path.c_str(), 0) == 0;
  });
}

// Settings and state under a name with a dot, as in ~/.config or .git, are there only if needed.
bool is_hidden(std::string_view path) {
  for (size_t at = path.find("/."); at != std::string_view::npos; at = path.find("/.", at + 1)) {
    if (!path.substr(at).starts_with("/../")) return true;
  }
  return false;
}

bool is_answer_to_probe(int error) {
  constexpr int answers[] = {
      EAFNOSUPPORT, EAGAIN, EBADF,       EEXIST,          EINVAL,   EISDIR,  ENODATA,
      ENODEV,       ENOENT, ENOPROTOOPT, ENOSYS,          ENOTCONN, ENOTDIR, ENOTEMPTY,
      ENOTSOCK,     ENXIO,  EOPNOTSUPP,  EPROTONOSUPPORT, ERANGE,   ESRCH,   EXDEV};
  return std::ranges::count(answers, error) != 0;
}

bool is_refused_by_seccomp(const Call& call) {
  const std::optional<pfx_failure> facts = fact_of<pfx_failure>(call, PFX_ITEM_FAILURE);
  return facts && facts->refused_by_seccomp != 0;
}

Weight weight_of_absence(const Attempt& attempt) {
  if (attempt.kind == Attempt::Kind::execute || attempt.kind == Attempt::Kind::connect ||
      attempt.kind == Attempt::Kind::bind) {
    return Weight::serious;
  }
  if (attempt.kind != Attempt::Kind::open || attempt.wants_folder || is_hidden(attempt.subject))
    return Weight::probe;
  return attempt.writes ? Weight::serious : Weight::missing;
}

}  // namespace

bool is_expected(const Call& call) {
  const Syscall* const syscall = call.syscall();
  const int error = call.error();
  if (is_refused_by_seccomp(call)) return false;
  switch (error) {
    case EAGAIN:  // but from these it means that a limit was reached, or a lock is taken
      return syscall == nullptr || !(syscall->has(Trait::forks) || syscall->has(Trait::execs) ||
                                     syscall->has(Role::file_lock, Role::record_lock));
    case ETIMEDOUT:
      return syscall != nullptr && syscall->has(Role::lock);
    case EINVAL:  // readlink's answer for what is no link
      return syscall != nullptr && syscall->has(Trait::reads_link);
    case EPERM:  // for a file that cannot be waited for
      return syscall != nullptr && syscall->has(Trait::edits_epoll_set);
    case ENOBUFS:  // an operation has used up the buffers that it was given
      return call.operation != 0;
    case EALREADY:
    case ECANCELED:
    case ECHILD:
    case EINPROGRESS:
    case EINTR:
    case ENOTTY:
    case ESPIPE:
    case ETIME:
      return true;
    default:
      return is_restart(error);
  }
}

Weight weight_of(const Attempt& attempt, const Call& call) {
  const int error = attempt.error;
  // Container runtimes answer ENOSYS for newer calls, so that programs use the older ones.
  if (is_refused_by_seccomp(call)) return error == ENOSYS ? Weight::probe : Weight::serious;
  const bool is_absent = error == ENOENT || error == ENOTDIR;
  // Python writes its caches only where it may.
  if (is_incidental(attempt.subject) &&
      (is_absent || error == ENXIO || attempt.subject.find("/__pycache__") != std::string::npos)) {
    return Weight::incidental;
  }
  if (is_absent) return weight_of_absence(attempt);
  if (call.has(Trait::forks) && error == EAGAIN) return Weight::serious;
  // A pipeline's reader may stop early.
  if (error == EPIPE && attempt.subject == "pipe") return Weight::probe;
  // A program that cannot copy within the kernel reads and writes instead; those have no fallback.
  const bool is_plain_transfer =
      attempt.kind == Attempt::Kind::transfer &&
      call.syscall()->has(Role::source) != call.syscall()->has(Role::destination);
  if (is_plain_transfer && (error == EINVAL || error == EBADF)) return Weight::serious;
  // getaddrinfo sorts addresses by connecting to them.
  if (attempt.kind == Attempt::Kind::connect && attempt.is_datagram) return Weight::incidental;
  return is_answer_to_probe(error) ? Weight::probe : Weight::serious;
}

}  // namespace pfx
