#include "pfx/symbols/mapped_files.hpp"

#include <elf.h>
#include <fmt/core.h>
#include <sys/auxv.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "pfx/base/mounts.hpp"

namespace pfx {
namespace {

// What was read of the files that nothing maps any more is kept up to both of these.
constexpr size_t max_spare_files = 256;
constexpr size_t max_spare_bytes = 256 << 20;
constexpr size_t max_sites_in_file = 1 << 16;
constexpr size_t max_vdso_bytes = 1 << 20;

using Accept = std::function<bool(const ForeignFile& found)>;

auto key_of(const pfx_file_identity& file) {
  return std::tuple<uint64_t, uint32_t, uint64_t, int64_t, uint32_t>(
      file.inode, file.device, file.size, file.modified_s, file.modified_ns);
}

bool is_file(const FileStatus& found, const pfx_file_identity& wanted) {
  const bool is_inode =
      found.has_made_up_ids
          ? static_cast<uint32_t>(found.inode) == static_cast<uint32_t>(wanted.inode)
          : found.inode == wanted.inode && found.device == wanted.device;
  return is_inode &&
         (wanted.size == 0 || (found.size == wanted.size && found.modified_s == wanted.modified_s &&
                               found.modified_ns == wanted.modified_ns));
}

std::vector<FilePlace> places_of(const FileClues& clues) {
  std::vector<FilePlace> places{{.path = clues.link}};
  for (const std::string& root : clues.roots) places.push_back({root, clues.path});
  return places;
}

std::unique_ptr<ForeignFile> search(FileAccess& access, const FileClues& clues, uint32_t device,
                                    const Accept& accept) {
  const uint64_t stalls = access.stalls();
  std::unique_ptr<ForeignFile> found;
  // After a stall, the other ways would lead to the same storage.
  const auto ends_search = [&](const FilePlace& place) {
    found = ForeignFile::open(access, place);
    if (found && !accept(*found)) found.reset();
    return found || access.stalls() != stalls;
  };
  if (std::ranges::any_of(places_of(clues), ends_search)) return found;
  // The process's mounts may be gone while its file system is still mounted here.
  if (clues.path_in_file_system.empty()) return nullptr;
  for (const MountEntry& mount : read_mounts()) {
    const std::string root = mount.root == "/" ? "" : mount.root;
    if (mount.device == makedev(device >> 20, device & 0xfffff) &&
        clues.path_in_file_system.starts_with(root + '/') &&
        ends_search({mount.point, clues.path_in_file_system.substr(root.size())})) {
      return found;
    }
  }
  return nullptr;
}

std::shared_ptr<MappedFile> blank_vdso() {
  return std::make_shared<MappedFile>(MappedFile{.path = "[vdso]", .is_vdso = true});
}

}  // namespace

void MappedFiles::adopt(MappedFile& file, std::unique_ptr<ElfFile> elf,
                        const std::vector<std::string>& roots) {
  file.was_found = true;
  file.sites.clear();
  if (!elf) return;
  file.build_id = elf->build_id();
  file.module = std::make_unique<Module>(std::move(elf), file.path, FileRoots{&access_, roots});
}

void MappedFiles::find(Entry& entry, std::unique_ptr<ForeignFile> found) {
  MappedFile& file = *entry.file;
  const uint64_t stalls = access_.stalls();
  const auto is_it = [&](const ForeignFile& candidate) {
    if (is_file(candidate.status(), entry.identity)) return true;
    if (file.build_id.empty()) return false;
    const auto copy = ElfFile::open(ForeignFile::open(access_, candidate.place()));
    return copy && copy->build_id() == file.build_id;
  };
  if (!found) found = search(access_, entry.clues, entry.identity.device, is_it);
  if (found) {
    found->hold(places_of(entry.clues));
    std::unique_ptr<ElfFile> elf = ElfFile::open(std::move(found));
    if (access_.stalls() == stalls) adopt(file, std::move(elf), entry.clues.roots);
  }
  entry.has_stalled = access_.stalls() != stalls;
}

MappedFiles::Entry& MappedFiles::entry_for(const pfx_file_identity& identity,
                                           const FileClues& clues) {
  // Under a flood, many files come between two ticks.
  if (files_.size() >= files_after_tidying_ + max_spare_files) tidy();
  const auto [first, last] = files_.equal_range(key_of(identity));
  auto place = std::find_if(
      first, last, [&](const auto& known) { return known.second.file->path == clues.path; });
  if (place == last) {
    auto file = std::make_shared<MappedFile>(MappedFile{.path = clues.path});
    place = files_.emplace(key_of(identity), Entry{std::move(file), identity, {}});
  }
  Entry& entry = place->second;
  entry.clues = clues;
  entry.last_use = ++uses_;
  entry.is_held = true;
  if (entry.file->module) entry.file->module->hold(places_of(clues), clues.roots);
  return entry;
}

std::shared_ptr<MappedFile> MappedFiles::open(const pfx_file_identity& identity,
                                              const FileClues& clues) {
  Entry& entry = entry_for(identity, clues);
  if (!entry.file->is_in_reach()) find(entry);
  return entry.file;
}

std::shared_ptr<MappedFile> MappedFiles::open_by_inode(uint64_t inode, uint32_t device,
                                                       const FileClues& clues) {
  pfx_file_identity identity{.inode = inode, .device = device};
  // While a file is mapped, no other can have its inode.
  for (auto known = files_.lower_bound(key_of(identity)); known != files_.end(); ++known) {
    const Entry& entry = known->second;
    if (entry.identity.inode != inode || entry.identity.device != device) break;
    if (entry.file.use_count() > 1 && entry.file->path == clues.path && entry.file->is_in_reach()) {
      return entry.file;
    }
  }
  const uint64_t stalls = access_.stalls();
  auto found = search(access_, clues, device, [&](const ForeignFile& candidate) {
    return is_file(candidate.status(), identity);
  });
  if (found) {
    const FileStatus& status = found->status();
    identity = {inode, status.size, status.modified_s, status.modified_ns, device};
  }
  Entry& entry = entry_for(identity, clues);
  entry.has_stalled |= access_.stalls() != stalls;
  if (found && !entry.file->is_in_reach()) find(entry, std::move(found));
  return entry.file;
}

void MappedFiles::learn_start(const pfx_file_identity& identity, Bytes start) {
  if (identity.inode == 0) {
    if (!compat_vdso_) compat_vdso_ = blank_vdso();
    if (!compat_vdso_->module) adopt(*compat_vdso_, ElfFile::from_bytes(start), {"/"});
    return;
  }
  for (auto [known, last] = files_.equal_range(key_of(identity)); known != last; ++known) {
    MappedFile& file = *known->second.file;
    if (file.was_found || !file.build_id.empty()) continue;
    const auto head = ElfFile::from_bytes(start);
    if (!head || head->build_id().empty()) continue;
    file.build_id = head->build_id();
    file.sites.clear();
    known->second.is_held = true;
    find(known->second);
  }
}

std::shared_ptr<MappedFile> MappedFiles::vdso(uint32_t pid, uint64_t start, uint64_t end) {
  if (start > UINT32_MAX) {
    const auto* own = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
    if (!own_vdso_) {
      const size_t size = own ? own->e_shoff + own->e_shnum * sizeof(Elf64_Shdr) : 0;
      own_vdso_ = blank_vdso();
      adopt(*own_vdso_, ElfFile::from_bytes({reinterpret_cast<const std::byte*>(own), size}),
            {"/"});
    }
    return own_vdso_;
  }
  if (!compat_vdso_ || !compat_vdso_->module) {
    const auto memory = ForeignFile::open(access_, {.path = fmt::format("/proc/{}/mem", pid)});
    const auto image =
        memory ? memory->read(start, std::min<size_t>(end - start, max_vdso_bytes)) : std::nullopt;
    learn_start({}, image ? Bytes(*image) : Bytes());
  }
  return compat_vdso_;
}

void MappedFiles::tidy() {
  const bool storage_answered = access_.late_answers() != late_answers_;
  late_answers_ = access_.late_answers();
  bool has_new_spares = false;
  for (auto& [key, entry] : files_) {
    MappedFile& file = *entry.file;
    if (file.sites.size() > max_sites_in_file) file.sites.clear();
    if (entry.file.use_count() > 1) {
      const bool lacks_parts = file.module && file.module->is_incomplete();
      if (storage_answered && (entry.has_stalled || lacks_parts)) find(entry);
    } else if (std::exchange(entry.is_held, false)) {
      if (file.module) file.module->let_go();
      has_new_spares = true;
    }
  }
  if (has_new_spares) forget_oldest_spares();
  files_after_tidying_ = files_.size();
}

void MappedFiles::forget_oldest_spares() {
  std::vector<decltype(files_)::iterator> spares;
  for (auto known = files_.begin(); known != files_.end(); ++known) {
    if (!known->second.is_held) spares.push_back(known);
  }
  std::ranges::sort(spares, std::greater{}, [](auto spare) { return spare->second.last_use; });
  size_t count = 0, bytes = 0;
  for (const auto spare : spares) {
    const MappedFile& file = *spare->second.file;
    bytes += file.sites.size() * sizeof(Site) + (file.module ? file.module->fetched_bytes() : 0);
    if (++count > max_spare_files || bytes > max_spare_bytes) files_.erase(spare);
  }
}

}  // namespace pfx
