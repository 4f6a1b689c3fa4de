#include "pfx/failures/interpreters.hpp"

#include <elf.h>
#include <fmt/core.h>

#include <cerrno>
#include <climits>

#include "pfx/process/foreign_file.hpp"

namespace pfx {
namespace {

constexpr uint32_t program_head_bytes = 4096;
constexpr size_t longest_script_line = 256;  // the kernel's
constexpr int most_nested_interpreters = 5;

std::string interpreter_of_script(std::string_view head) {
  constexpr std::string_view blanks = " \t";
  std::string_view line = head.substr(2, longest_script_line - 2);
  line = line.substr(0, std::min(line.find('\n'), line.find('\0')));
  line.remove_prefix(std::min(line.find_first_not_of(blanks), line.size()));
  return std::string(line.substr(0, line.find_first_of(blanks)));
}

template <typename Header, typename Segment>
std::string loader_of(ForeignFile& file) {
  const auto header = load<Header>(file.head());
  const Bytes table = bytes_after(file.head(), header.e_phoff);
  for (size_t index = 0; index < header.e_phnum; ++index) {
    const auto segment = load<Segment>(bytes_after(table, index * sizeof(Segment)));
    if (segment.p_type != PT_INTERP || segment.p_filesz > PATH_MAX) continue;
    const auto path = file.read(segment.p_offset, segment.p_filesz);
    return path ? std::string(until_nul(*path)) : "";
  }
  return "";
}

// Its text is empty if the file needs no other.
LateFinding need_of(ForeignFile& file) {
  const std::string_view head = as_text(file.head());
  if (head.starts_with("#!"))
    return {.kind = PFX_FINDING_INTERPRETER, .text = interpreter_of_script(head)};
  if (!head.starts_with(ELFMAG) || head.size() < EI_NIDENT) return {};
  return {.kind = PFX_FINDING_LOADER,
          .text = head[EI_CLASS] == ELFCLASS64 ? loader_of<Elf64_Ehdr, Elf64_Phdr>(file)
                                               : loader_of<Elf32_Ehdr, Elf32_Phdr>(file)};
}

}  // namespace

std::optional<LateFinding> find_missing_interpreter(FileAccess& files,
                                                    const FailedProgram& program) {
  auto file = ForeignFile::open(files, {program.root, program.file.path}, program_head_bytes);
  if (!file || file->status().size != program.file.size ||
      static_cast<uint32_t>(file->status().inode) != static_cast<uint32_t>(program.file.inode)) {
    return std::nullopt;
  }
  std::string needer;
  for (int depth = 0; file && depth < most_nested_interpreters; ++depth) {
    LateFinding need = need_of(*file);
    const bool is_relative = !need.text.starts_with('/');
    if (need.text.empty() || (is_relative && program.working_directory.empty())) break;
    const std::string path =
        is_relative ? fmt::format("{}/{}", program.working_directory, need.text) : need.text;
    file = ForeignFile::open(files, {program.root, path}, program_head_bytes);
    need.needer = std::exchange(needer, need.text);
    if (file || files.last_error() != ENOENT) continue;
    // A root that has gone meanwhile gives the same error.
    if (ForeignFile::open(files, {program.root, program.file.path})) return need;
  }
  return std::nullopt;
}

}  // namespace pfx
