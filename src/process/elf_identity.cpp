#include "pfx/process/elf_identity.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <gelf.h>
#include <sys/stat.h>

#include <fstream>
#include <memory>
#include <sstream>

#include "pfx/base/unique_fd.hpp"

namespace pfx {
namespace {

std::optional<ElfIdentity> identity_of_file(const std::string& path, uint64_t inode,
                                            pfx_identity_source source) {
  // Checked before opening as well, because opening a device can have effects.
  struct stat status {};
  const auto is_expected = [&] { return S_ISREG(status.st_mode) && status.st_ino == inode; };
  if (stat(path.c_str(), &status) != 0 || !is_expected()) return std::nullopt;
  const UniqueFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file || fstat(file.get(), &status) != 0 || !is_expected()) return std::nullopt;

  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ, nullptr),
                                                elf_end);
  GElf_Ehdr header{};
  if (!gelf_getehdr(elf.get(), &header)) return std::nullopt;
  return ElfIdentity{header.e_machine, header.e_ident[EI_CLASS], header.e_ident[EI_DATA],
                     header.e_flags, source};
}

std::optional<ElfIdentity> identity_from_maps(const std::string& task, uint64_t exe_inode) {
  std::optional<ElfIdentity> identity;
  bool runs_that_executable = false;
  std::ifstream maps(task + "/maps");
  for (std::string line; std::getline(maps, line) && !(identity && runs_that_executable);) {
    std::istringstream fields(line);
    std::string range, permissions, offset, device, path;
    uint64_t inode = 0;
    fields >> range >> permissions >> offset >> device >> inode >> std::ws;
    std::getline(fields, path);
    if (inode == 0) continue;
    runs_that_executable |= inode == exe_inode;
    if (!identity && permissions.find('x') != std::string::npos) {
      identity = identity_of_file(fmt::format("{}/root{}", task, path), inode, PFX_SOURCE_MAPS);
    }
  }
  return runs_that_executable ? identity : std::nullopt;
}

}  // namespace

ElfIdentity read_elf_identity(const std::string& proc_root, uint32_t pid, uint32_t tid,
                              uint64_t exe_inode) {
  // A leader that has exited has neither an executable nor mappings; its other threads do.
  const std::array tasks{fmt::format("{}/{}", proc_root, pid),
                         fmt::format("{}/{}/task/{}", proc_root, pid, tid)};
  for (const std::string& task : tasks) {
    if (const auto found = identity_of_file(task + "/exe", exe_inode, PFX_SOURCE_EXE))
      return *found;
  }
  for (const std::string& task : tasks) {
    if (const auto found = identity_from_maps(task, exe_inode)) return *found;
  }
  return {elf_machine(host_abi()), ELFCLASS64, ELFDATA2LSB, 0, PFX_SOURCE_DEFAULT};
}

}  // namespace pfx
