#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "pfx/records/code.h"
#include "pfx/symbols/module.hpp"

namespace pfx {

// All that has been worked out about one return address, for every process that maps its file.
struct Site {
  UnwindRule rule;
  uint64_t address = 0;  // as linked, of the instruction that the frame is in
  bool is_signal_frame = false;
  bool starts_context = false;
  bool is_runtime = false;
  std::optional<uint32_t> frame_id;
  std::optional<uint32_t> function_frame_id;  // stands for any place in its function
};

class Runtime;
struct RuntimeHost;

struct MappedFile {
  std::string path;
  std::string build_id;
  std::unique_ptr<Module> module;  // null while the file is out of reach, or if it is not ELF
  bool was_found = false;
  bool is_vdso = false;
  std::unordered_map<uint64_t, Site> sites;

  // What the languages have found in it; see Language::examine().
  bool was_examined = false;
  bool is_interpreter = false;  // the shorter views of a stack leave out its frames
  std::function<std::unique_ptr<Runtime>(const RuntimeHost&)> start_runtime;

  bool is_in_reach() const { return was_found && !(module && module->is_incomplete()); }
};

// Where a mapped file might be found.
struct FileClues {
  std::string path;
  std::string path_in_file_system;
  std::string link;                // in /proc/PID/map_files
  std::vector<std::string> roots;  // of the process, then of others in its mount namespace
};

// Finds the files that processes map, once each. A path proves nothing, so a file is used only if
// its inode or build-id is the mapped one's.
//
// A file is held open only while some process maps it. What was read of it is kept for a while
// longer, for programs that run again.
class MappedFiles {
 public:
  explicit MappedFiles(FileAccess& access) : access_(access) {}

  std::shared_ptr<MappedFile> open(const pfx_file_identity& identity, const FileClues& clues);
  // For /proc/PID/maps, which gives only the inode's number and device.
  std::shared_ptr<MappedFile> open_by_inode(uint64_t inode, uint32_t device,
                                            const FileClues& clues);
  // The first page, as the process saw it.
  void learn_start(const pfx_file_identity& identity, Bytes start);
  std::shared_ptr<MappedFile> vdso(uint32_t pid, uint64_t start, uint64_t end);

  // Lets go of the files that nothing maps, and tries again those whose storage had stalled. No
  // Site may be in use.
  void tidy();

 private:
  using Identity = std::tuple<uint64_t, uint32_t, uint64_t, int64_t, uint32_t>;
  struct Entry {
    std::shared_ptr<MappedFile> file;
    pfx_file_identity identity{};  // of size 0 if only the inode is known
    FileClues clues;               // the latest
    uint64_t last_use = 0;
    bool is_held = false;
    bool has_stalled = false;
  };

  Entry& entry_for(const pfx_file_identity& identity, const FileClues& clues);
  void find(Entry& entry, std::unique_ptr<ForeignFile> found = nullptr);
  void adopt(MappedFile& file, std::unique_ptr<ElfFile> elf, const std::vector<std::string>& roots);
  void forget_oldest_spares();

  FileAccess& access_;
  std::multimap<Identity, Entry> files_;
  uint64_t uses_ = 0;
  size_t files_after_tidying_ = 0;
  uint64_t late_answers_ = 0;
  std::shared_ptr<MappedFile> own_vdso_;
  std::shared_ptr<MappedFile> compat_vdso_;
};

}  // namespace pfx
