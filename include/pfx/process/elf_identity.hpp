#pragma once

#include <string>

#include "pfx/events/events.hpp"
#include "pfx/process/file_access.hpp"

namespace pfx {

// A thread group's ELF identity: from its executable, else from a file that it has mapped, else
// the host's. Files are believed only while the process still runs the executable `exe_inode`, so
// neither a later exec nor a reused pid can give a wrong answer.
ElfIdentity read_elf_identity(FileAccess& access, const std::string& proc_root, uint32_t pid,
                              uint32_t tid, uint64_t exe_inode);

}  // namespace pfx
