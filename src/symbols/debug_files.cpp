#include "pfx/symbols/debug_files.hpp"

#include <elfutils/libdwelf.h>
#include <fmt/core.h>
#include <zlib.h>

#include "pfx/symbols/foreign_files.hpp"

namespace pfx {
namespace {

constexpr std::string_view debug_directory = "/usr/lib/debug";
constexpr uint64_t max_checksummed_bytes = uint64_t{4} << 30;

void add_places_beside(const std::string& path, std::string_view name,
                       std::vector<std::string>& places) {
  const std::string folder = path.substr(0, path.rfind('/') + 1);
  places.push_back(fmt::format("{}{}", folder, name));
  places.push_back(fmt::format("{}.debug/{}", folder, name));
  places.push_back(fmt::format("{}{}{}", debug_directory, folder, name));
}

std::vector<std::string> paths_by_build_id(const std::string& id) {
  if (id.size() <= 2) return {};
  return {fmt::format("{}/.build-id/{}/{}.debug", debug_directory, id.substr(0, 2), id.substr(2))};
}

bool has_checksum(const ElfFile& file, uint32_t wanted) {
  uLong sum = 0;
  for (uint64_t offset = 0; offset < max_checksummed_bytes;) {
    const auto block = read_at(file.file(), offset, 1 << 20);
    if (block.empty()) return sum == wanted;
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(block.data()), block.size());
    offset += block.size();
  }
  return false;
}

template <typename Accept>
std::unique_ptr<ElfFile> first_match(const std::vector<std::string>& roots,
                                     const std::vector<std::string>& paths, Accept&& accept) {
  for (const std::string& path : paths) {
    for (const std::string& root : roots) {
      auto candidate = ElfFile::open(open_for_reading(find_regular_file(root, path)));
      if (candidate && accept(*candidate)) return candidate;
    }
  }
  return nullptr;
}

}  // namespace

std::unique_ptr<ElfFile> find_debug_file(const ElfFile& file, const std::string& path,
                                         const std::vector<std::string>& roots) {
  std::vector<std::string> paths = paths_by_build_id(file.build_id());
  GElf_Word checksum = 0;
  if (const char* name = dwelf_elf_gnu_debuglink(file.handle(), &checksum)) {
    add_places_beside(path, name, paths);
  }
  return first_match(roots, paths, [&](const ElfFile& candidate) {
    // The link may bear the stripped file's own name.
    if (!candidate.has_section(".symtab") && !candidate.has_section(".debug_info")) return false;
    return file.build_id().empty() ? has_checksum(candidate, checksum)
                                   : candidate.build_id() == file.build_id();
  });
}

std::unique_ptr<ElfFile> find_shared_debug_file(const ElfFile& file, const std::string& path,
                                                const std::vector<std::string>& roots) {
  const Bytes link = file.section(".gnu_debugaltlink");
  const std::string name(until_nul(link));
  if (name.size() + 1 >= link.size()) return nullptr;
  const std::string id = to_hex(link.subspan(name.size() + 1));
  std::vector<std::string> paths = paths_by_build_id(id);
  if (name.starts_with('/')) {
    paths.push_back(name);
  } else {
    add_places_beside(path, name, paths);
  }
  return first_match(roots, paths,
                     [&](const ElfFile& candidate) { return candidate.build_id() == id; });
}

}  // namespace pfx
