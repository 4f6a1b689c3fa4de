#include "pfx/symbols/mapped_files.hpp"

#include <elf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include <functional>

#include "pfx/base/mounts.hpp"

#include "pfx/symbols/foreign_files.hpp"

namespace pfx {
namespace {

// Files that nothing maps any more are kept up to this number, for programs that run again.
constexpr size_t spare_files = 256;
constexpr size_t max_vdso_bytes = 1 << 20;

using Accept = std::function<bool(const UniqueFd& found)>;

pfx_file_identity identity_of(const UniqueFd& file) {
  struct stat status {};
  fstat(file.get(), &status);
  return {status.st_ino, static_cast<__u64>(status.st_size), status.st_mtim.tv_sec,
          static_cast<__u32>(status.st_mtim.tv_nsec),
          major(status.st_dev) << 20 | minor(status.st_dev)};
}

auto key_of(const pfx_file_identity& file) {
  return std::tuple<uint64_t, uint32_t, uint64_t, int64_t, uint32_t>(
      file.inode, file.device, file.size, file.modified_s, file.modified_ns);
}

bool is_inode(const UniqueFd& file, uint64_t inode, uint32_t device) {
  const pfx_file_identity found = identity_of(file);
  if (found.inode == inode && found.device == device) return true;
  // These two give stat a device of their own making, and overlayfs may add high bits to the inode.
  struct statfs system {};
  return static_cast<uint32_t>(found.inode) == static_cast<uint32_t>(inode) &&
         fstatfs(file.get(), &system) == 0 &&
         (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC);
}

bool is_file(const UniqueFd& file, const pfx_file_identity& wanted) {
  const pfx_file_identity found = identity_of(file);
  return found.size == wanted.size && found.modified_s == wanted.modified_s &&
         found.modified_ns == wanted.modified_ns && is_inode(file, wanted.inode, wanted.device);
}

UniqueFd search(const FileClues& clues, uint32_t device, const Accept& accept) {
  UniqueFd found;
  const auto is_it = [&](UniqueFd candidate) {
    found = std::move(candidate);
    return found && accept(found);
  };
  if (is_it(find_linked_file(clues.link))) return found;
  for (const std::string& root : clues.roots) {
    if (is_it(find_regular_file(root, clues.path))) return found;
  }
  // The process's mounts may be gone while its file system is still mounted here.
  if (clues.path_in_file_system.empty()) return {};
  for (const MountEntry& mount : read_mounts()) {
    const std::string root = mount.root == "/" ? "" : mount.root;
    if (mount.device == makedev(device >> 20, device & 0xfffff) &&
        clues.path_in_file_system.starts_with(root + '/') &&
        is_it(find_regular_file(mount.point, clues.path_in_file_system.substr(root.size())))) {
      return found;
    }
  }
  return {};
}

void adopt(MappedFile& file, std::unique_ptr<ElfFile> elf, const std::vector<std::string>& roots) {
  file.was_found = true;
  file.sites.clear();
  if (!elf) return;
  file.build_id = elf->build_id();
  file.module = std::make_unique<Module>(std::move(elf), file.path, roots);
}

void find_file(MappedFile& file, const pfx_file_identity& identity, const FileClues& clues) {
  const UniqueFd found = search(clues, identity.device, [&](const UniqueFd& candidate) {
    if (is_file(candidate, identity)) return true;
    const auto copy = file.build_id.empty() ? nullptr : ElfFile::open(open_for_reading(candidate));
    return copy && copy->build_id() == file.build_id;
  });
  if (UniqueFd readable = open_for_reading(found)) {
    adopt(file, ElfFile::open(std::move(readable)), clues.roots);
  }
}

std::shared_ptr<MappedFile> vdso_from(Bytes image) {
  auto file = std::make_shared<MappedFile>(MappedFile{.path = "[vdso]", .is_vdso = true});
  adopt(*file, ElfFile::from_bytes(image), {"/"});
  return file;
}

// Each module holds its files open. By now a launched command has its own copy of the limit.
void allow_many_files() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

std::shared_ptr<MappedFile> MappedFiles::open(const pfx_file_identity& identity,
                                              const FileClues& clues) {
  if (files_.size() >= next_cleaning_) forget_unmapped_files();
  const auto [first, last] = files_.equal_range(key_of(identity));
  auto entry = std::find_if(
      first, last, [&](const auto& known) { return known.second.file->path == clues.path; });
  if (entry == last) {
    entry = files_.emplace(key_of(identity),
                           Entry{std::make_shared<MappedFile>(MappedFile{.path = clues.path})});
  }
  auto& [file, last_clues] = entry->second;
  if (!file->was_found) find_file(*file, identity, last_clues = clues);
  return file;
}

std::shared_ptr<MappedFile> MappedFiles::open_by_inode(uint64_t inode, uint32_t device,
                                                       const FileClues& clues) {
  const UniqueFd found = search(
      clues, device, [&](const UniqueFd& candidate) { return is_inode(candidate, inode, device); });
  return open(found ? identity_of(found) : pfx_file_identity{.inode = inode, .device = device},
              clues);
}

void MappedFiles::learn_start(const pfx_file_identity& identity, Bytes start) {
  if (identity.inode == 0) {
    if (!compat_vdso_) compat_vdso_ = vdso_from(start);
    if (!compat_vdso_->module) adopt(*compat_vdso_, ElfFile::from_bytes(start), {"/"});
    return;
  }
  for (auto [entry, last] = files_.equal_range(key_of(identity)); entry != last; ++entry) {
    auto& [file, clues] = entry->second;
    if (file->was_found || !file->build_id.empty()) continue;
    const auto head = ElfFile::from_bytes(start);
    if (!head || head->build_id().empty()) continue;
    file->build_id = head->build_id();
    file->sites.clear();
    find_file(*file, identity, clues);
  }
}

std::shared_ptr<MappedFile> MappedFiles::vdso(uint32_t pid, uint64_t start, uint64_t end) {
  if (start > UINT32_MAX) {
    const auto* own = reinterpret_cast<const Elf64_Ehdr*>(getauxval(AT_SYSINFO_EHDR));
    if (!own_vdso_) {
      const size_t size = own ? own->e_shoff + own->e_shnum * sizeof(Elf64_Shdr) : 0;
      own_vdso_ = vdso_from({reinterpret_cast<const std::byte*>(own), size});
    }
    return own_vdso_;
  }
  if (!compat_vdso_ || !compat_vdso_->module) {
    const UniqueFd memory(::open(fmt::format("/proc/{}/mem", pid).c_str(), O_RDONLY | O_CLOEXEC));
    learn_start({}, read_at(memory, start, std::min<size_t>(end - start, max_vdso_bytes)));
  }
  return compat_vdso_;
}

void MappedFiles::forget_unmapped_files() {
  allow_many_files();
  std::erase_if(files_, [](const auto& entry) { return entry.second.file.use_count() == 1; });
  next_cleaning_ = files_.size() + spare_files;
}

}  // namespace pfx
