// --report inventory: the files and addresses that were used, in a form that two runs share.
#include <fmt/core.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <map>
#include <set>
#include <unordered_map>

#include "described/trait.hpp"
#include "pfx/base/error.hpp"
#include "pfx/base/files.hpp"
#include "pfx/base/units.hpp"
#include "pfx/events/operation.hpp"
#include "pfx/events/per_thread.hpp"
#include "pfx/plan/meaning_copies.hpp"
#include "pfx/reports/final_report.hpp"
#include "pfx/reports/used_files.hpp"

namespace pfx {
namespace {

// By Use.
constexpr std::array<std::string_view, 9> use_names{
    "connect", "create", "delete", "denied", "exec", "listen", "missing", "read", "write"};

constexpr size_t most_bytes = 64 * mebibyte;  // about 250,000 names
constexpr size_t most_doubts = 20;
constexpr const char* paths_stay_relative =
    "some paths stay relative, because their directory was not captured";

bool concerns_sockets(const Syscall& syscall) {
  return syscall.has(Role::connecting, Role::bound, Role::listening, Role::option_value) ||
         (syscall.has(Role::destination) && syscall.has(Role::peer_address));
}

bool uses_file_without_path(const Syscall& syscall) {
  return syscall.has(Trait::changes_open_file) || syscall.has(Trait::opens_by_handle);
}

bool concerns_inventory(const Syscall* syscall) {
  return syscall && (syscall->in(SyscallClass::file) || concerns_sockets(*syscall) ||
                     uses_file_without_path(*syscall));
}

CaptureOptions inventory_copies(Abi abi, const Syscall* syscall) {
  if (!concerns_inventory(syscall)) return {.memory = false};
  CaptureOptions options = copies_for_exact_paths(abi, syscall);
  // openat2's flags are in memory, and so are addresses.
  if (syscall->has(Role::opened) || concerns_sockets(*syscall))
    options.merge(copies_for_transfers(syscall, 0));
  // A datagram can be sent to a path.
  if (syscall->has(Role::peer_address)) options.working_directory = options.root_directory = true;
  return options;
}

// Most of a program's file calls only look at a file, which is news only if it is not there.
bool adds_by_succeeding(const Syscall* syscall) {
  return concerns_inventory(syscall) &&
         (concerns_sockets(*syscall) || uses_file_without_path(*syscall) ||
          syscall->has(Role::opened, Role::executed, Role::deleted, Role::created, Role::modified));
}

bool may_add_to_inventory(const Syscall& syscall, int error) {
  return error == 0 ? adds_by_succeeding(&syscall)
                    : concerns_sockets(syscall) || use_of_error(error).has_value();
}

// Replaces the number that follows `prefix` at the start of `path`. Returns where it now ends.
size_t mask_id(std::string& path, size_t start, std::string_view prefix, std::string_view mask) {
  if (path.compare(start, prefix.size(), prefix) != 0) return start;
  start += prefix.size();
  const size_t length = std::min(path.find('/', start), path.size()) - start;
  if (!to_number<uint32_t>(std::string_view(path).substr(start, length))) return start + length;
  path.replace(start, length, mask);
  return start + mask.size();
}

std::string without_ids(std::string path) {
  if (const size_t end = mask_id(path, 0, "/proc/", "PID"); end != 0)
    mask_id(path, end, "/task/", "TID");
  return path;
}

// "/tmp/ccA1b2C3.s" becomes "/tmp/XXXXXX.s".
std::string without_random_name(const std::string& path) {
  constexpr size_t longest_suffix = 5;
  const size_t name = path.rfind('/') + 1;
  const size_t dot = path.rfind('.');
  const bool has_suffix =
      dot != std::string::npos && dot > name && path.size() - dot <= longest_suffix;
  return path.substr(0, name) + "XXXXXX" + (has_suffix ? path.substr(dot) : "");
}

// Binding one makes nothing reachable until it listens.
bool is_stream(const Descriptor& descriptor, const Socket& socket) {
  TextBuffer label;
  const std::optional<DescriptorTarget> target = DescriptorTarget::of(descriptor);
  if (target && target->facts().detail == PFX_DETAIL_SOCKET) return !socket.carries_datagrams();
  // In an older recording only the protocol's name tells.
  return socket.is_tcp() ||
         (target && target->append_socket(label) && label.view().starts_with("UNIX-STREAM"));
}

class InventoryReport final : public FinalReport {
 public:
  using FinalReport::FinalReport;

  void on_call(const Call& call) override;
  void on_thread_end(const ThreadEnd& end) override {
    if (!end.last_of_process) return;
    connecting_.erase(*end.thread->process);
    bound_names_.erase(*end.thread->process);
  }

 private:
  struct Thing {
    bool has(Use use) const { return uses & 1U << static_cast<unsigned>(use); }

    unsigned uses = 0;
    bool made_by_mkstemp = false;
  };

  Thing* add(Use use, const std::string& value);
  void add_file_call(const CallMeaning& meaning);
  void add_socket_call(const CallMeaning& meaning);
  void add_bind(const CallMeaning& meaning, const Socket& socket);
  void add_listen(const CallMeaning& meaning, const Socket& socket);
  void add_connects(const CallMeaning& meaning, const Socket& socket);
  std::string name_of(const CallMeaning& meaning, const SocketAddress& address);
  bool has(Use use, const std::string& value) const;
  std::string shown(const std::string& value) const;
  void note_doubts();
  std::string without_chosen_port(const SocketAddress& address) const {
    return address.text(chosen_ports_.contains(address.port));
  }
  void write_answer(uint64_t end_ns) override;

  MeaningReader reader_;
  UsedFiles files_;
  std::set<UsedFiles::Doubt> doubts_;
  std::unordered_map<std::string, Thing> things_;
  size_t bytes_ = 0;
  std::set<uint16_t> bound_ports_;                     // those that a bind asked for
  std::set<uint16_t> chosen_ports_;                    // those that the kernel chose for a listener
  PerProcess<std::map<int, std::string>> connecting_;  // addresses, by descriptor
  // Of Unix sockets that are yet to listen: inodes and absolute names, by descriptor.
  PerProcess<std::map<int, std::pair<uint64_t, std::string>>> bound_names_;
};

InventoryReport::Thing* InventoryReport::add(Use use, const std::string& value) {
  if (value.empty()) return nullptr;
  auto place = things_.find(value);
  if (place == things_.end()) {
    if (bytes_ > most_bytes) {
      note_gap("later names were left out, to bound memory");
      return nullptr;
    }
    bytes_ += 3 * sizeof *place + value.size();
    place = things_.emplace(value, Thing{}).first;
  }
  place->second.uses |= 1U << static_cast<unsigned>(use);
  return &place->second;
}

void InventoryReport::on_call(const Call& call) {
  const Syscall* syscall = call.syscall();
  if (!has_outcome(call) || !concerns_inventory(syscall)) return;
  if (!may_add_to_inventory(*syscall, call.error())) return;
  const CallMeaning& meaning = reader_.read(call);
  concerns_sockets(*syscall) ? add_socket_call(meaning) : add_file_call(meaning);
}

void InventoryReport::add_file_call(const CallMeaning& meaning) {
  const UsedFiles::Findings& found = files_.read(meaning);
  for (const auto& [use, path] : found.uses) {
    Thing* const thing = add(use, without_ids(path));
    if (thing && found.is_like_mkstemp) thing->made_by_mkstemp = true;
  }
  if (!found.doubt) return;
  const auto& [use, first, second] = *found.doubt;
  if (doubts_.size() <= most_doubts) doubts_.insert({use, without_ids(first), without_ids(second)});
}

std::string InventoryReport::name_of(const CallMeaning& meaning, const SocketAddress& address) {
  return address.path().empty() ? without_chosen_port(address)
                                : without_ids(files_.path_of_socket(meaning, address));
}

void InventoryReport::add_socket_call(const CallMeaning& meaning) {
  const CallMeaning::GivenDescriptor* const given = meaning.descriptor();
  const std::optional<Socket> socket = given ? Socket::of(*given) : std::nullopt;
  if (!socket) return;
  if (given->role == Role::bound) {
    add_bind(meaning, *socket);
  } else if (given->role == Role::listening) {
    if (meaning.call->error() == 0) add_listen(meaning, *socket);
  } else if (meaning.asks_for(Effect::fetch_error)) {
    const auto attempt = connecting_[*meaning.call->thread->process].extract(given->number);
    const std::optional<Use> use = use_of_error(meaning.error());
    if (attempt && use) add(*use, attempt.mapped());
  } else {
    add_connects(meaning, *socket);
  }
}

void InventoryReport::add_bind(const CallMeaning& meaning, const Socket& socket) {
  const Call& call = *meaning.call;
  const SocketAddress& address = meaning.address();
  const std::string name = address.is_internet() ? address.text() : name_of(meaning, address);
  if (const std::optional<Use> use = use_of_error(call.error())) add(*use, name);
  if (call.error() != 0 || (address.is_internet() && address.port == 0)) return;
  if (!address.path().empty()) add(Use::create, name);
  if (address.is_internet()) bound_ports_.insert(address.port);
  const Descriptor& descriptor = *meaning.descriptor();
  if (!is_stream(descriptor, socket)) add(Use::listen, name);
  if (socket.is_unix())
    bound_names_[*call.thread->process][descriptor.number] = {socket.inode(), name};
}

void InventoryReport::add_listen(const CallMeaning& meaning, const Socket& socket) {
  const SocketAddress local = socket.local();
  if (socket.is_unix()) {
    const auto bound =
        bound_names_[*meaning.call->thread->process].extract(meaning.descriptor()->number);
    const bool is_known = bound && bound.mapped().first == socket.inode();
    if (!is_known && !local.path().empty() && !local.path().starts_with('/'))
      note_gap(paths_stay_relative);
    add(Use::listen, is_known ? bound.mapped().second : local.text());
    return;
  }
  if (!local.empty() && !bound_ports_.contains(local.port)) chosen_ports_.insert(local.port);
  add(Use::listen, local.empty() ? "*:*" : without_chosen_port(local));
}

void InventoryReport::add_connects(const CallMeaning& meaning, const Socket& socket) {
  const Call& call = *meaning.call;
  const uint16_t port = socket.local().port;
  // A datagram from a port that was asked for is a server's reply to some client's port.
  if (!meaning.descriptor(Role::connecting) &&
      (bound_ports_.contains(port) || chosen_ports_.contains(port)))
    return;
  // sendmmsg stops at its first failure, and reports that only if it sent nothing.
  const bool sent_several = call.error() == 0 && meaning.number(Role::messages);
  const size_t tried = std::min<size_t>(sent_several ? call.result : 1, meaning.addresses.size());
  for (size_t index = 0; index < tried; ++index) {
    const std::string name = name_of(meaning, meaning.address(index));
    if (call.error() != ENOENT) add(Use::connect, name);
    if (const std::optional<Use> use = use_of_error(call.error())) add(*use, name);
    if (call.error() == EINPROGRESS)
      connecting_[*call.thread->process][meaning.descriptor()->number] = name;
  }
}

bool InventoryReport::has(Use use, const std::string& value) const {
  const auto found = things_.find(value);
  return found != things_.end() && found->second.has(use);
}

std::string InventoryReport::shown(const std::string& value) const {
  const bool is_temporary = has(Use::remove, value) && things_.at(value).made_by_mkstemp;
  return is_temporary ? without_random_name(value) : value;
}

void InventoryReport::note_doubts() {
  if (doubts_.size() > most_doubts) note_gap("further calls failed on one of their two paths");
  for (const auto& [use, first, second] : doubts_) {
    // A program often goes on to find out which it was. That a new name is absent proves nothing.
    const bool is_about_folder = use == Use::missing;
    if (has(use, first) || has(use, is_about_folder ? second.substr(0, second.rfind('/')) : second))
      continue;
    note_gap(fmt::format("a call did not say which of its paths was {}: {} or {}",
                         use_names[static_cast<size_t>(use)], printable(shown(first)),
                         printable(shown(second))));
  }
}

void InventoryReport::write_answer(uint64_t /*end_ns*/) {
  if (!(context().start.header.flags & PFX_START_LAUNCHED)) {
    note_gap("what was opened before the attach is not listed");
  }
  if (files_.lacked_directory()) note_gap(paths_stay_relative);
  if (files_.lacked_path()) note_gap("some paths could not be read");
  note_doubts();
  std::set<std::pair<Use, std::string>> lines;
  for (const auto& [value, thing] : things_) {
    for (size_t index = 0; index < use_names.size(); ++index) {
      const auto use = static_cast<Use>(index);
      if (thing.has(use)) lines.emplace(use, shown(value));
    }
  }
  // It is meant for diff, so it is whole unless --limit says otherwise.
  size_t room = config().row_limit.value_or(SIZE_MAX);
  if (lines.size() > room) note_gap(fmt::format("--limit left out {} lines", lines.size() - room));
  for (const auto& [use, value] : lines) {
    if (room-- == 0) break;
    const std::string_view name = use_names[static_cast<size_t>(use)];
    if (is_json()) {
      JsonWriter& json = begin_json("inventory");
      json.key("kind").name(name);
      json.text_field("value", value);
      end_json();
    } else {
      write_line(fmt::format("{:<7} {}", name, printable(value)));
    }
  }
}

}  // namespace

ReportRecipe inventory_report(const FinalReportConfig& config) {
  return final_report_recipe<InventoryReport>(config, {.option = "-y",
                                                       .calls = concerns_inventory,
                                                       .successes = adds_by_succeeding,
                                                       .copies = inventory_copies,
                                                       .exits_suffice = true});
}

}  // namespace pfx
