// Finding separate debug files on disk. Nothing is fetched from the network.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pfx/symbols/elf_file.hpp"

namespace pfx {

// By build-id, then by .gnu_debuglink, below each root. It is checked to belong to `file`.
std::unique_ptr<ElfFile> find_debug_file(const ElfFile& file, const std::string& path,
                                         const std::vector<std::string>& roots);

// The file that .gnu_debugaltlink names.
std::unique_ptr<ElfFile> find_shared_debug_file(const ElfFile& file, const std::string& path,
                                                const std::vector<std::string>& roots);

}  // namespace pfx
