#include "pfx/failures/investigator.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cerrno>

#include "pfx/base/files.hpp"
#include "pfx/base/task_stat.hpp"
#include "pfx/base/units.hpp"
#include "pfx/base/words.hpp"
#include "pfx/capture/clock.hpp"
#include "pfx/failures/interpreters.hpp"
#include "pfx/failures/port_holders.hpp"
#include "pfx/process/foreign_file.hpp"

namespace pfx {
namespace {

constexpr auto longest_lookups = std::chrono::seconds(1);
constexpr uint64_t longest_lag_ns = 3 * second_ns;
constexpr int lookup_share_divisor = 10;
constexpr auto answer_lifetime = std::chrono::seconds(1);

// The folder in /proc of a process in this namespace; empty if none is left. The one that failed
// has often ended, but the rest of its container has not.
std::string member_of_namespace(std::string_view kind, uint32_t inode, uint32_t likely_pid) {
  const std::string wanted = fmt::format("{}:[{}]", kind, inode);
  const auto is_member = [&](const std::string& folder) {
    return read_link(fmt::format("{}/ns/{}", folder, kind)) == wanted;
  };
  if (is_member("/proc/self")) return "/proc/self";
  std::vector<uint32_t> pids = numbered_entries("/proc");
  pids.push_back(likely_pid);
  for (const uint32_t pid : pids) {
    if (std::string folder = fmt::format("/proc/{}", pid); is_member(folder)) return folder;
  }
  return "";
}

// Empty if the path does not lie under the root.
std::string path_within(std::string_view root, std::string_view path) {
  root = without_suffix(root, "/");
  if (path == root) return "/";
  return path.starts_with(fmt::format("{}/", root)) ? std::string(path.substr(root.size())) : "";
}

std::optional<LateFinding> find_command(FileAccess& files, uint32_t pid, std::string_view comm) {
  const std::optional<std::string> command =
      read_process_file(files, fmt::format("/proc/{}/cmdline", pid));
  // It may have run another program since.
  const bool is_same = read_file(fmt::format("/proc/{}/comm", pid)) == fmt::format("{}\n", comm);
  if (!command || command->empty() || !is_same) return std::nullopt;
  return LateFinding{.kind = PFX_FINDING_PARENT_COMMAND,
                     .pid = pid,
                     .text = command->substr(0, PFX_SENDER_COMMAND_BYTES),
                     .is_cut = command->size() > PFX_SENDER_COMMAND_BYTES};
}

}  // namespace

Investigator::Investigator(Tracker& tracker, FileAccess& files)
    : files_(files), allowance_(longest_lookups) {
  if (proc_is_own()) tracker.add(*this);
}

void Investigator::add_facts(const pfx_header& /*header*/, Bytes /*record*/,
                             std::vector<std::byte>& added) {
  added.insert(added.end(), found_.begin(), found_.end());
  found_.clear();
}

void Investigator::ask(const pfx_header& about, const std::string& question,
                       const std::string& subject, const Lookup& lookup) {
  const Clock::time_point now = Clock::now();
  allowance_ = std::min<Clock::duration>(
      allowance_ + (now - std::exchange(allowance_at_, now)) / lookup_share_divisor,
      longest_lookups);
  if (now > answers_since_ + answer_lifetime) {
    answers_.clear();
    answers_since_ = now;
  }
  std::optional<LateFinding> finding = LateFinding{.kind = PFX_FINDING_SKIPPED};
  if (const auto known = answers_.find(question); known != answers_.end()) {
    finding = known->second;
  } else if (allowance_ > Clock::duration::zero()) {
    const uint64_t stalls = files_.stalls();
    std::optional<LateFinding> answer = lookup(now + allowance_);
    if (files_.stalls() == stalls) finding = std::move(answer);
    answers_[question] = finding;
    allowance_ -= Clock::now() - now;
  }
  if (!finding) return;
  finding->subject = subject;
  finding->append_to(found_, about);
}

void Investigator::on_call(const Call& call) {
  const bool lacks_interpreter = call.error() == ENOENT && call.found_program;
  if (!lacks_interpreter && call.error() != EADDRINUSE) return;
  const std::optional<pfx_failure> facts = fact_of<pfx_failure>(call, PFX_ITEM_FAILURE);
  if (!facts || facts->refused_by_seccomp != 0) return;
  const pfx_header about{.pid = call.thread->pid,
                         .tid = call.thread->tid,
                         .generation = call.thread->process->generation,
                         .sequence = call.sequence,
                         .time_ns = call.exit_ns};
  const CallMeaning& meaning = reader_.read(call);
  lacks_interpreter ? ask_for_interpreter(meaning, about, *facts)
                    : ask_for_port_holder(meaning, about, *facts);
}

void Investigator::ask_for_interpreter(const CallMeaning& meaning, const pfx_header& about,
                                       const pfx_failure& facts) {
  if (meaning.paths.empty()) return;
  const CallMeaning::Path& given = meaning.paths.front();
  const FollowedPath path(meaning, given, 0);
  if (!path.file) return;
  const Descriptor working_directory{AT_FDCWD, true, Phase::entry, &meaning.call->captured};
  const std::string_view folder =
      named_files_.exact_path(meaning, {".", given.role, working_directory});
  FailedProgram program{.working_directory = path_within(path.root, folder), .file = *path.file};
  program.file.path = path_within(path.root, path.file->path);
  const std::string question =
      fmt::format("program {} {} {} {} {} {}", facts.mount_namespace, program.file.inode,
                  program.file.size, path.root, path.file->path, folder);
  ask(about, question, std::string(named_files_.exact_path(meaning, given)),
      [&](Clock::time_point /*deadline*/) {
        const std::string member = member_of_namespace("mnt", facts.mount_namespace, about.pid);
        program.root = member + "/root" + path.root;
        return member.empty() ? std::nullopt : find_missing_interpreter(files_, program);
      });
}

void Investigator::ask_for_port_holder(const CallMeaning& meaning, const pfx_header& about,
                                       const pfx_failure& facts) {
  const CallMeaning::GivenDescriptor* const given = meaning.descriptor();
  const std::optional<Socket> socket = given ? Socket::of(*given) : std::nullopt;
  if (!socket) return;
  const SocketAddress address = given->role == Role::bound ? meaning.address() : socket->local();
  if (!address.is_internet() || address.port == 0) return;
  const std::string question =
      fmt::format("port {} {} {}", facts.network_namespace, socket->protocol(), address.text());
  ask(about, question, address.text(),
      [&](Clock::time_point deadline) -> std::optional<LateFinding> {
        // By now, another process may hold the port.
        if (KernelClock().now_ns() > about.time_ns + longest_lag_ns)
          return LateFinding{.kind = PFX_FINDING_SKIPPED};
        const std::string member = member_of_namespace("net", facts.network_namespace, about.pid);
        return member.empty() ? std::nullopt
                              : find_port_holder(member, address, socket->is_udp(), deadline);
      });
}

// The kernel sends the same if the parent ends a call in time, which a sleeping one does not.
void Investigator::on_other_record(const pfx_header& header, Bytes record) {
  if (header.type != PFX_RECORD_SENT_SIGNAL) return;
  const auto sent = load<pfx_sent_signal>(record);
  if (sent.parent_pid == 0 || sent.sender_pid == header.pid) return;
  const std::string_view comm = until_nul(bytes_of(sent.parent_comm));
  pfx_header about = header;
  about.flags = 0;
  ask(about, fmt::format("command {} {}", sent.parent_pid, comm), "",
      [&](Clock::time_point /*deadline*/) { return find_command(files_, sent.parent_pid, comm); });
}

}  // namespace pfx
