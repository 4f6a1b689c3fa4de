#include "pfx/symbols/debug_files.hpp"

#include <elfutils/libdwelf.h>
#include <fmt/core.h>
#include <lzma.h>
#include <zlib.h>

namespace pfx {
namespace {

constexpr std::string_view debug_directory = "/usr/lib/debug";
constexpr size_t max_unpacked_bytes = 256 << 20;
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
    const auto read = file.image().file()->read(offset, 1 << 20);
    if (!read) return false;
    const Bytes block = *read;
    if (block.empty()) return sum == wanted;
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(block.data()), block.size());
    offset += block.size();
  }
  return false;
}

template <typename Accept>
std::unique_ptr<ElfFile> first_match(const FileRoots& roots, const std::vector<std::string>& paths,
                                     Accept&& accept) {
  for (const std::string& path : paths) {
    for (const std::string& root : roots.folders) {
      auto candidate = ElfFile::open(ForeignFile::open(*roots.access, {root, path}));
      if (candidate && accept(*candidate)) return candidate;
    }
  }
  return nullptr;
}

}  // namespace

std::unique_ptr<ElfFile> find_debug_file(const ElfFile& file, const std::string& path,
                                         const FileRoots& roots) {
  std::vector<std::string> paths = paths_by_build_id(file.build_id());
  GElf_Word checksum = 0;
  file.fetch_sections(".gnu_debuglink");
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
                                                const FileRoots& roots) {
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

std::unique_ptr<ElfFile> unpack_debug_data(const ElfFile& file) {
  const Bytes packed = file.section(".gnu_debugdata");
  std::vector<uint8_t> unpacked;
  for (size_t room = packed.size() * 8; room != 0 && room <= max_unpacked_bytes; room *= 2) {
    unpacked.resize(room);
    uint64_t memory_limit = max_unpacked_bytes;
    size_t read = 0, written = 0;
    const lzma_ret result = lzma_stream_buffer_decode(
        &memory_limit, 0, nullptr, reinterpret_cast<const uint8_t*>(packed.data()), &read,
        packed.size(), unpacked.data(), &written, room);
    if (result == LZMA_OK) {
      return ElfFile::from_bytes(std::as_bytes(std::span(unpacked).first(written)));
    }
    if (result != LZMA_BUF_ERROR) break;
  }
  return nullptr;
}

}  // namespace pfx
