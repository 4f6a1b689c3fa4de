#include "pfx/reports/descriptor_tables.hpp"

#include <fmt/core.h>
#include <algorithm>
#include <cerrno>
#include <climits>
#include <vector>

#include "described/trait.hpp"
#include "pfx/events/operation.hpp"
#include "pfx/symbols/frame_table.hpp"

namespace pfx {
namespace {

constexpr size_t most_entries = 500'000;
constexpr size_t longest_name = 1024;
constexpr int standard_streams = 3;

std::string socket_name(const Socket& socket, std::string_view relation, std::string_view address) {
  if (address.empty()) return fmt::format("{} socket", socket.protocol());
  return fmt::format("{} socket {} {}", socket.protocol(), relation, address);
}

// Like descriptors get like names, so that a thousand leaked pipes are one row.
std::string name_of(const Descriptor& descriptor, PathBuffer& buffer) {
  if (const std::optional<Socket> socket = Socket::of(descriptor))
    return socket_name(*socket, "on", socket->local().text());
  const std::optional<DescriptorTarget> target = DescriptorTarget::of(descriptor);
  const std::string_view path = target ? target->path(buffer) : "";
  if (!target || path.empty()) return "(unknown)";
  const uint32_t filesystem = target->facts().filesystem;
  if (filesystem == PFX_PIPEFS || filesystem == PFX_SOCKFS)
    return std::string(path.substr(0, path.find(':')));
  return std::string(path.substr(0, longest_name)) + (path.size() > longest_name ? "..." : "");
}

bool closes_on_exec(const CallMeaning::MadeDescriptor& made, const CallMeaning& meaning) {
  if (meaning.asks_for(Effect::close_on_exec) || made.follows(Effect::receive_pidfd)) return true;
  return meaning.call->has(Trait::implies_close_on_exec) && !meaning.number(Role::open_flags) &&
         !meaning.asks_for(Effect::survive_exec);
}

}  // namespace

bool DescriptorTables::concerns(const Syscall* syscall) {
  return syscall && syscall->has(Role::made, Role::closed, Role::first_closed, Role::unshared,
                                 Role::connecting, Role::listening);
}

CaptureOptions DescriptorTables::copies(Abi /*abi*/, const Syscall* syscall) {
  const bool needs_copies = syscall && syscall->has(Role::made, Role::connecting, Role::listening);
  if (!needs_copies) return {.memory = false};
  return {.string_limit = 1, .data_limit = 0, .descriptors = true, .all_descriptors = true};
}

DescriptorTables::Holder& DescriptorTables::holder_of(const Thread& thread) {
  Holder& holder = holders_[thread];
  holder.tid = thread.tid;
  if (holder.table) return holder;
  std::weak_ptr<Table>& usual = usual_tables_[*thread.process];
  holder.table = usual.lock();
  if (!holder.table) usual = holder.table = std::make_shared<Table>();
  return holder;
}

bool DescriptorTables::has_room_for(size_t entries) {
  const bool fits = entries_ + entries <= most_entries;
  if (!fits) gaps_.insert("too many descriptors were open at once to follow them all");
  if (fits) entries_ += entries;
  return fits;
}

std::shared_ptr<DescriptorTables::Table> DescriptorTables::copy_of(const Table& table) {
  return has_room_for(table.entries.size()) ? std::make_shared<Table>(table)
                                            : std::make_shared<Table>();
}

void DescriptorTables::unshare(Holder& holder) {
  if (holder.table.use_count() > 1) holder.table = copy_of(*holder.table);
}

void DescriptorTables::on_thread(const Thread& thread, const Thread* parent) {
  if (parent == nullptr) {
    holder_of(thread);
    return;
  }
  Holder& source = holder_of(*parent);
  source.child_was_seen = true;
  const bool is_new_process = thread.pid != parent->pid;
  std::shared_ptr<Table> table = source.table;
  if (!std::exchange(source.child_shares, {}).value_or(!is_new_process)) {
    table = copy_of(*table);
    table->has_execed = false;
    for (auto& [number, entry] : table->entries) entry.inherited = true;
  }
  if (is_new_process) usual_tables_[*thread.process] = table;
  holders_[thread] = {thread.tid, std::move(table)};
}

void DescriptorTables::on_exec(const Exec& exec) {
  Holder& holder = holder_of(*exec.thread);
  unshare(holder);
  usual_tables_[*exec.thread->process] = holder.table;
  holder.table->has_execed = true;
  entries_ -= std::erase_if(holder.table->entries,
                            [](const auto& entry) { return entry.second.closes_on_exec; });
}

void DescriptorTables::on_thread_end(const ThreadEnd& end) {
  if (std::optional<Holder> holder = holders_.take(*end.thread))
    release(*end.thread, std::move(*holder), end.detached);
  if (end.last_of_process) usual_tables_.erase(*end.thread->process);
}

// A forked child that exits without an exec had no reason to close what it inherited.
void DescriptorTables::release(const Thread& thread, Holder holder, bool is_alive) {
  if (holder.table.use_count() != 1) return;
  const std::shared_ptr<Table> table = std::move(holder.table);
  entries_ -= table->entries.size();
  for (const auto& [number, entry] : table->entries) {
    if (!entry.inherited || table->has_execed || is_alive)
      on_leak_(thread, number, *entry.opening, entry.inherited);
  }
}

void DescriptorTables::finish() {
  // The last to let go of a table is named as its holder, so a process's leader comes last.
  std::vector<Holder> holders;
  for (auto& [key, holder] : holders_) holders.push_back(std::move(holder));
  std::ranges::sort(holders, std::greater{}, &Holder::tid);
  for (Holder& holder : holders) {
    if (const Thread* thread = context_.find_thread(holder.tid))
      release(*thread, std::move(holder), true);
  }
}

// A fork is announced before its child appears.
void DescriptorTables::on_blocked(const Call& call) {
  if (!call.has(Trait::forks)) return;
  holder_of(*call.thread).child_shares = reader_.read(call).asks_for(Effect::share_descriptors);
}

void DescriptorTables::on_call(const Call& call) {
  if (!has_outcome(call) || !concerns(call.syscall())) return;
  const CallMeaning& meaning = reader_.read(call);
  Holder& holder = holder_of(*call.thread);
  if (call.operation == 0) holder.child_shares.reset();
  if (call.has(Trait::forks) && !std::exchange(holder.child_was_seen, false) && call.result > 0 &&
      meaning.asks_for(Effect::share_descriptors)) {
    gaps_.insert("a child that shares its parent's descriptors was not traced; add -f");
  }

  // Linux frees the descriptor even if close() fails, unless seccomp kept it from running.
  if (const auto closed = meaning.number(Role::closed);
      closed && !call.syscall()->has(Role::made)) {
    const bool has_run =
        call.operation != 0 ? call.error() == 0 : call.error() != EPERM && call.error() != ENOSYS;
    if (has_run) close(*holder.table, *closed, *closed, meaning);
    return;
  }
  if (call.syscall()->has(Role::connecting, Role::listening))
    return describe_socket(*holder.table, meaning);
  if (call.error() != 0) return;
  if (meaning.asks_for(Effect::unshare_descriptors) ||
      (meaning.number(Role::unshared) && meaning.asks_for(Effect::share_descriptors))) {
    unshare(holder);
  }
  Table& table = *holder.table;
  if (const auto first = meaning.number(Role::first_closed))
    close(table, *first, meaning.number(Role::last_closed).value_or(*first), meaning);
  const Descriptor* const given = uses_fixed_file(call) ? nullptr : meaning.descriptor();
  if (given && meaning.number(Role::descriptor_flags) && table.entries.contains(given->number))
    table.entries[given->number].closes_on_exec = meaning.asks_for(Effect::close_on_exec);
  if (call.has(Trait::hands_out_descriptors))
    gaps_.insert("the descriptors that come with fanotify's events are not seen");
  follow_supervisor(meaning);
  if (meaning.asks_for(Effect::register_only)) return;
  for (const CallMeaning::MadeDescriptor& made : meaning.made) {
    // dup2(5, 5), and a signalfd that only changes its mask, return what they were given. A stale
    // number that openat ignores is another matter.
    const bool was_open = given && given->number == made.number && DescriptorTarget::of(*given);
    if (!was_open) open_made(table, made, meaning);
  }
}

// A seccomp supervisor can put a descriptor in the table of a thread whose call it is handling.
void DescriptorTables::follow_supervisor(const CallMeaning& meaning) {
  const std::optional<uint64_t> request = meaning.number(Role::request_id);
  if (!request) return;
  const Call& call = *meaning.call;
  if (const auto tid = meaning.number(Role::requester)) {
    const TraceContext& context = call.thread->node ? *call.thread->node->context : context_;
    if (const Thread* requester = context.find_thread_seen_by(*call.thread, *tid))
      holder_of(*requester).request = request;
  }
  const auto source =
      std::ranges::find(meaning.descriptors, Role::injected, &CallMeaning::GivenDescriptor::role);
  if (source == meaning.descriptors.end()) return;
  for (auto& [key, holder] : holders_) {
    if (holder.request != request) continue;
    open(*holder.table, static_cast<int>(call.result),
         {std::make_shared<Opening>(Opening{name_of(*source, path_), ""}), call.entry_ns,
          meaning.asks_for(Effect::close_on_exec)});
  }
}

void DescriptorTables::open(Table& table, int number, Entry entry) {
  if (number >= standard_streams && (table.entries.contains(number) || has_room_for(1)))
    table.entries[number] = std::move(entry);
}

void DescriptorTables::open_made(Table& table, const CallMeaning::MadeDescriptor& made,
                                 const CallMeaning& meaning) {
  const Call& call = *meaning.call;
  Opening opening{name_of(made, path_), std::string(FrameTable::stack_of(call))};

  // A copy of a socket goes by the same name as the original.
  if (const Descriptor* given = meaning.descriptor(); given && !uses_fixed_file(call)) {
    const std::optional<Socket> original = Socket::of(*given);
    const std::optional<Socket> copy = Socket::of(made);
    if (original && copy && original->inode() == copy->inode() &&
        table.entries.contains(given->number))
      opening.file = table.entries[given->number].opening->file;
  }
  open(
      table, made.number,
      {std::make_shared<Opening>(std::move(opening)), call.exit_ns, closes_on_exec(made, meaning)});
}

// Another thread may have been given the number again before this call returned.
void DescriptorTables::close(Table& table, uint32_t first, uint32_t last,
                             const CallMeaning& meaning) {
  auto place = table.entries.lower_bound(static_cast<int>(std::min<uint32_t>(first, INT_MAX)));
  while (place != table.entries.end() && static_cast<uint32_t>(place->first) <= last) {
    const auto entry = place++;
    if (entry->second.opened_ns > meaning.call->entry_ns) continue;
    if (meaning.asks_for(Effect::close_on_exec)) {
      entry->second.closes_on_exec = true;
    } else {
      table.entries.erase(entry);
      --entries_;
    }
  }
}

void DescriptorTables::describe_socket(Table& table, const CallMeaning& meaning) {
  const CallMeaning::GivenDescriptor* const given = meaning.descriptor();
  if (!given || uses_fixed_file(*meaning.call) || !table.entries.contains(given->number)) return;
  const std::optional<Socket> socket = Socket::of(*given);
  if (!socket) return;
  std::shared_ptr<const Opening>& opening = table.entries[given->number].opening;
  opening = std::make_shared<Opening>(
      Opening{given->role == Role::connecting
                  ? socket_name(*socket, "to", meaning.address().text())
                  : socket_name(*socket, "listening on", socket->local().text()),
              opening->stack});
}

}  // namespace pfx
