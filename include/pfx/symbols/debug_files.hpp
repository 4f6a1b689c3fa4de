// Finding separate debug files on disk. Nothing is fetched from the network.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pfx/symbols/elf_file.hpp"

namespace pfx {

// The root folders below which the files that go with a program are looked for.
struct FileRoots {
  FileAccess* access = nullptr;  // may be null if there are no folders
  std::vector<std::string> folders;
};

// By build-id, then by .gnu_debuglink, below each root. It is checked to belong to `file`.
std::unique_ptr<ElfFile> find_debug_file(const ElfFile& file, const std::string& path,
                                         const FileRoots& roots);

// The file that .gnu_debugaltlink names.
std::unique_ptr<ElfFile> find_shared_debug_file(const ElfFile& file, const std::string& path,
                                                const FileRoots& roots);

// The symbols that a stripped file carries in .gnu_debugdata, as on Fedora and RHEL.
std::unique_ptr<ElfFile> unpack_debug_data(const ElfFile& file);

}  // namespace pfx
