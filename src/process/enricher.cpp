#include "pfx/process/enricher.hpp"

#include <elf.h>

#include <utility>

#include "pfx/process/elf_identity.hpp"
#include "pfx/process/network_names.hpp"

namespace pfx {

Enricher::Enricher(FileAccess& access, RecordSink& next, ContainerNamer name_container,
                   std::string proc_root)
    : access_(access),
      next_(next),
      name_container_(std::move(name_container)),
      proc_root_(std::move(proc_root)) {}

void Enricher::on_records(Bytes records) {
  const std::byte* unsent = records.data();
  for_each_record(records, [&](const pfx_header& header, Bytes record) {
    if (header.type == PFX_RECORD_CALL || header.type == PFX_RECORD_START) return;
    lost_exits_.follow(header, record, added_);
    if (header.type == PFX_RECORD_THREAD || header.type == PFX_RECORD_EXEC) {
      const auto thread = load<pfx_thread>(record);
      identify(thread);
      name_container(thread);
    } else if (header.type == PFX_RECORD_EXIT && header.flags & PFX_EXIT_LAST_THREAD) {
      processes_.erase(header.pid);
    } else if (header.type == PFX_RECORD_TICK) {
      for (const uint32_t pid : departures_.find(processes_, header.time_ns)) processes_.erase(pid);
    }
    if (header.time_ns >= next_interface_check_ns_) name_interfaces(header.time_ns);
    if (added_.empty()) return;
    next_.on_records({unsent, record.data()});
    next_.on_records(added_);
    added_.clear();
    unsent = record.data();
  });
  next_.on_records({unsent, records.data() + records.size()});
}

void Enricher::identify(const pfx_thread& thread) {
  const pfx_header& header = thread.header;
  const bool forked = header.flags & PFX_THREAD_FORKED && header.tid == header.pid;
  const auto found = processes_.find(header.pid);
  const bool is_known =
      found != processes_.end() && found->second.generation == header.generation && !forked;
  if (is_known && !(found->second.retry && thread.exe_inode != 0)) return;

  const auto parent = forked ? processes_.find(thread.related_pid) : processes_.end();
  const bool inherits = parent != processes_.end() &&
                        parent->second.generation == header.generation &&
                        parent->second.identity.source != PFX_SOURCE_DEFAULT;
  const ElfIdentity identity = inherits ? parent->second.identity : identity_of_program(thread);
  processes_[header.pid] = {header.generation, identity, thread.exe_inode == 0};
  append_record(added_, PFX_RECORD_IDENTITY,
                pfx_identity{.header = {.gate = header.gate,
                                        .pid = header.pid,
                                        .tid = header.tid,
                                        .generation = header.generation,
                                        .time_ns = header.time_ns},
                             .e_flags = identity.flags,
                             .e_machine = identity.machine,
                             .elf_class = identity.elf_class,
                             .byte_order = identity.byte_order,
                             .source = static_cast<__u8>(identity.source)});
}

// A build runs the same few programs over and over. An inode's number can pass to another file, but
// all programs that start at the native gate are for one machine, so only those are remembered.
ElfIdentity Enricher::identity_of_program(const pfx_thread& thread) {
  constexpr size_t max_native_programs = 1024;
  const pfx_header& header = thread.header;
  const bool starts_native = header.type == PFX_RECORD_EXEC && header.gate == PFX_GATE_NATIVE;
  const auto known = native_programs_.find(thread.exe_inode);
  if (starts_native && known != native_programs_.end()) return known->second;
  const ElfIdentity identity =
      read_elf_identity(access_, proc_root_, header.pid, header.tid, thread.exe_inode);
  if (starts_native && identity.source == PFX_SOURCE_EXE && identity.elf_class == ELFCLASS64) {
    if (native_programs_.size() >= max_native_programs) native_programs_.clear();
    native_programs_.emplace(thread.exe_inode, identity);
  }
  return identity;
}

void Enricher::name_container(const pfx_thread& thread) {
  constexpr size_t max_named_cgroups = 1 << 16;
  if (named_cgroups_.size() >= max_named_cgroups) named_cgroups_.clear();
  if (!name_container_ || !named_cgroups_.insert(thread.cgroup_id).second) return;
  const ContainerRecord container = name_container_(thread);
  if (container.name.empty()) return;
  add_name(PFX_RECORD_CONTAINER, thread.cgroup_id, container_text(container),
           thread.header.time_ns);
}

void Enricher::name_interfaces(uint64_t time_ns) {
  next_interface_check_ns_ = time_ns + 1'000'000'000;
  auto before = std::exchange(interfaces_, network_names());
  for (const auto& [key, name] : interfaces_) {
    if (before[key] != name) add_name(PFX_RECORD_INTERFACE, key, name, time_ns);
  }
}

void Enricher::add_name(pfx_record_type type, uint64_t key, const std::string& name,
                        uint64_t time_ns) {
  append_record(added_, type, pfx_name{{.time_ns = time_ns}, key},
                std::as_bytes(std::span(name.c_str(), name.size() + 1)));
}

}  // namespace pfx
