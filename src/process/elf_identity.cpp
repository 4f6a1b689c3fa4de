#include "pfx/process/elf_identity.hpp"

#include <elf.h>
#include <endian.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <optional>

#include "pfx/base/mapped_ranges.hpp"
#include "pfx/process/foreign_file.hpp"
#include "pfx/process/life_records.hpp"

namespace pfx {
namespace {

template <typename Header>
ElfIdentity identity_in(Bytes head, pfx_identity_source source) {
  const auto header = load<Header>(head);
  const bool is_big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
  return {is_big_endian ? be16toh(header.e_machine) : header.e_machine, header.e_ident[EI_CLASS],
          header.e_ident[EI_DATA], is_big_endian ? be32toh(header.e_flags) : header.e_flags,
          source};
}

std::optional<ElfIdentity> identity_of_file(FileAccess& access, const FilePlace& place,
                                            uint64_t inode, pfx_identity_source source) {
  const auto file = ForeignFile::open(access, place, sizeof(Elf64_Ehdr));
  if (!file || file->status().inode != inode) return std::nullopt;
  const std::string_view head = as_text(file->head());
  if (head.size() < sizeof(Elf32_Ehdr) || !head.starts_with(ELFMAG)) return std::nullopt;
  if (head[EI_CLASS] == ELFCLASS32) return identity_in<Elf32_Ehdr>(file->head(), source);
  if (head[EI_CLASS] != ELFCLASS64 || head.size() < sizeof(Elf64_Ehdr)) return std::nullopt;
  return identity_in<Elf64_Ehdr>(file->head(), source);
}

std::optional<ElfIdentity> identity_from_maps(FileAccess& access, const std::string& task,
                                              uint64_t exe_inode) {
  std::optional<ElfIdentity> identity;
  bool runs_that_executable = false;
  const std::string maps = read_process_file(access, task + "/maps").value_or("");
  for (const MappedRange& range : parse_mapped_ranges(maps)) {
    if (range.inode == 0) continue;
    runs_that_executable |= range.inode == exe_inode;
    if (!identity && range.is_executable) {
      identity =
          identity_of_file(access, {task + "/root", range.path}, range.inode, PFX_SOURCE_MAPS);
    }
  }
  return runs_that_executable ? identity : std::nullopt;
}

}  // namespace

ElfIdentity read_elf_identity(FileAccess& access, const std::string& proc_root, uint32_t pid,
                              uint32_t tid, uint64_t exe_inode) {
  // A leader that has exited has neither an executable nor mappings; its other threads do.
  const std::array tasks{fmt::format("{}/{}", proc_root, pid),
                         fmt::format("{}/{}/task/{}", proc_root, pid, tid)};
  // Neither a process that has gone nor storage that has stalled is worth another request.
  const uint64_t stalls = access.stalls();
  const auto is_worth_asking = [&](const std::string& task) {
    return access.stalls() == stalls && ::access(task.c_str(), F_OK) == 0;
  };
  for (const std::string& task : tasks) {
    if (!is_worth_asking(task)) continue;
    const auto found = identity_of_file(access, {.path = task + "/exe"}, exe_inode, PFX_SOURCE_EXE);
    if (found) return *found;
  }
  for (const std::string& task : tasks) {
    if (!is_worth_asking(task)) continue;
    if (const auto found = identity_from_maps(access, task, exe_inode)) return *found;
  }
  return {elf_machine(host_abi()), ELFCLASS64, ELFDATA2LSB, 0, PFX_SOURCE_DEFAULT};
}

void IdentityFinder::add_facts(const pfx_header& header, Bytes record,
                               std::vector<std::byte>& added) {
  if (header.type != PFX_RECORD_THREAD && header.type != PFX_RECORD_EXEC) return;
  const auto thread = load<pfx_thread>(record);
  const bool is_forked = header.flags & PFX_THREAD_FORKED && header.tid == header.pid;
  const Process* const known = threads_.find_process(is_forked ? thread.related_pid : header.pid);
  const bool is_same_program = known && known->generation == header.generation;
  // A leader that has exited has no executable, so a later thread may tell more.
  if (!is_forked && is_same_program && (known->exe_inode != 0 || thread.exe_inode == 0)) return;

  const bool inherits =
      is_forked && is_same_program && known->identity.source != PFX_SOURCE_DEFAULT;
  append_identity(added, header, inherits ? known->identity : identity_of_program(thread));
}

// A build runs the same few programs over and over. An inode's number can pass to another file, but
// all programs that start at the native gate are for one machine, so only those are remembered.
ElfIdentity IdentityFinder::identity_of_program(const pfx_thread& thread) {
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

}  // namespace pfx
