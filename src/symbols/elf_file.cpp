#include "pfx/symbols/elf_file.hpp"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "pfx/symbols/foreign_files.hpp"

namespace pfx {
namespace {

constexpr size_t max_segments = 256;
constexpr ssize_t max_build_id_bytes = 64;

Elf_Scn* find_section(Elf* elf, std::string_view wanted) {
  size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return nullptr;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section));) {
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS) continue;
    const char* name = elf_strptr(elf, names, header.sh_name);
    if (name && name == wanted) return section;
  }
  return nullptr;
}

}  // namespace

std::string to_hex(Bytes bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const std::byte byte : bytes) {
    text += digits[std::to_integer<size_t>(byte) / 16];
    text += digits[std::to_integer<size_t>(byte) % 16];
  }
  return text;
}

std::unique_ptr<ElfFile> ElfFile::open(UniqueFd file) {
  if (!file) return nullptr;
  elf_version(EV_CURRENT);
  Elf* elf = elf_begin(file.get(), ELF_C_READ, nullptr);
  std::unique_ptr<ElfFile> self(new ElfFile(std::move(file), elf));
  GElf_Ehdr header;
  if (!elf || !gelf_getehdr(elf, &header) || header.e_ident[EI_DATA] != ELFDATA2LSB) return nullptr;
  self->machine_ = header.e_machine;
  self->relocatable_ = header.e_type == ET_DYN;
  self->entry_ = header.e_entry;

  GElf_Phdr segment;
  for (size_t index = 0; index < std::min<size_t>(header.e_phnum, max_segments) &&
                         gelf_getphdr(elf, static_cast<int>(index), &segment);
       ++index) {
    self->segments_.push_back({segment.p_type, (segment.p_flags & PF_X) != 0, segment.p_vaddr,
                               segment.p_offset, segment.p_filesz, segment.p_memsz});
  }
  const void* id = nullptr;
  if (const ssize_t size = dwelf_elf_gnu_build_id(elf, &id);
      size > 0 && size <= max_build_id_bytes) {
    self->build_id_ = to_hex({static_cast<const std::byte*>(id), static_cast<size_t>(size)});
  }
  return self;
}

std::unique_ptr<ElfFile> ElfFile::from_bytes(Bytes image) {
  UniqueFd file(memfd_create("elf", MFD_CLOEXEC));
  if (!file || write(file.get(), image.data(), image.size()) != std::ssize(image)) return nullptr;
  return open(std::move(file));
}

ElfFile::~ElfFile() { elf_end(elf_); }

const Segment* ElfFile::segment_of_type(uint32_t type) const {
  const auto found = std::ranges::find(segments_, type, &Segment::type);
  return found == segments_.end() ? nullptr : &*found;
}

const Segment* ElfFile::loaded_segment_at(uint64_t address) const {
  for (const Segment& segment : segments_) {
    if (segment.type == PT_LOAD && address - segment.address < segment.memory_size) return &segment;
  }
  return nullptr;
}

std::optional<uint64_t> ElfFile::load_bias(uint64_t start, uint64_t end, uint64_t offset) const {
  // Segments may share a page of the file, so the offset alone does not tell which is mapped.
  for (const Segment& segment : segments_) {
    if (segment.type == PT_LOAD && segment.executable && segment.offset < offset + (end - start) &&
        offset < segment.offset + segment.file_size) {
      return start - offset + segment.offset - segment.address;
    }
  }
  return std::nullopt;
}

std::vector<std::byte> ElfFile::read(uint64_t address, size_t size) const {
  const Segment* segment = loaded_segment_at(address);
  if (!segment || address - segment->address >= segment->file_size) return {};
  const uint64_t skip = address - segment->address;
  return read_at(file_, segment->offset + skip,
                 std::min<uint64_t>(size, segment->file_size - skip));
}

bool ElfFile::has_section(std::string_view name) const { return find_section(elf_, name); }

Bytes ElfFile::section(std::string_view name) const {
  Elf_Scn* found = find_section(elf_, name);
  const Elf_Data* data = found ? elf_rawdata(found, nullptr) : nullptr;
  if (!data || !data->d_buf) return {};
  return {static_cast<const std::byte*>(data->d_buf), data->d_size};
}

}  // namespace pfx
