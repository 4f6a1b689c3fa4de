#include "pfx/symbols/elf_file.hpp"

#include <elfutils/libdwelf.h>
#include <gelf.h>

#include <fmt/format.h>
#include <algorithm>

namespace pfx {
namespace {

constexpr size_t max_segments = 256;
constexpr ssize_t max_build_id_bytes = 64;

constexpr uint64_t max_section_table_bytes = 16 << 20;
constexpr uint64_t max_note_bytes = 64 << 10;
constexpr size_t max_relocations = 8 << 20;

// Calls visit(section, name) for each one that has bytes in the file, until it returns true.
template <typename Visit>
Elf_Scn* find_section_if(Elf* elf, Visit&& visit) {
  size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return nullptr;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section));) {
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS) continue;
    const char* name = elf_strptr(elf, names, header.sh_name);
    if (name && visit(section, std::string_view(name))) return section;
  }
  return nullptr;
}

Elf_Scn* find_section(Elf* elf, std::string_view wanted) {
  return find_section_if(elf, [&](Elf_Scn*, std::string_view name) { return name == wanted; });
}

// libelf looks at these as soon as it is given the image.
template <typename Header>
void fetch_header_tables(FileImage& image) {
  const auto header = load<Header>(image.fetch(0, sizeof(Header)));
  image.fetch(header.e_phoff, max_segments * sizeof(Elf64_Phdr));
  if (header.e_shoff == 0) return;
  image.fetch(header.e_shoff,
              header.e_shnum != 0 ? header.e_shnum * sizeof(Elf64_Shdr) : max_section_table_bytes);
}

// Adds each relocation's address, with its addend plus its symbol if it has one.
void add_relocations(const ElfFile& file, Elf_Scn* section,
                     std::vector<std::pair<uint64_t, uint64_t>>& relocations) {
  GElf_Shdr header;
  if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
      !(header.sh_flags & SHF_ALLOC)) {
    return;
  }
  file.fetch(section);
  Elf_Data* data = elf_getdata(section, nullptr);
  GElf_Rela relocation;
  for (int index = 0;
       relocations.size() < max_relocations && gelf_getrela(data, index, &relocation); ++index) {
    GElf_Sym symbol{};
    if (const auto number = static_cast<int>(GELF_R_SYM(relocation.r_info))) {
      Elf_Scn* symbols = elf_getscn(file.handle(), header.sh_link);
      file.fetch(symbols);
      gelf_getsym(elf_getdata(symbols, nullptr), number, &symbol);
    }
    relocations.emplace_back(relocation.r_offset, symbol.st_value + relocation.r_addend);
  }
}

}  // namespace

std::string to_hex(Bytes bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

std::unique_ptr<ElfFile> ElfFile::open(std::unique_ptr<ForeignFile> file) {
  return file ? from_image(FileImage::of(std::move(file))) : nullptr;
}

std::unique_ptr<ElfFile> ElfFile::from_bytes(Bytes image) {
  return from_image(FileImage::of(image));
}

std::unique_ptr<ElfFile> ElfFile::from_image(std::unique_ptr<FileImage> image) {
  const std::string_view start = image ? as_text(image->fetch(0, EI_NIDENT)) : "";
  if (start.size() < EI_NIDENT || !start.starts_with(ELFMAG)) return nullptr;
  if (start[EI_CLASS] == ELFCLASS32) {
    fetch_header_tables<Elf32_Ehdr>(*image);
  } else {
    fetch_header_tables<Elf64_Ehdr>(*image);
  }
  std::unique_ptr<ElfFile> self(new ElfFile(std::move(image)));
  const std::span<std::byte> memory = self->image_->memory();
  elf_version(EV_CURRENT);
  Elf* elf = self->elf_ = elf_memory(reinterpret_cast<char*>(memory.data()), memory.size());
  GElf_Ehdr header;
  if (!elf || !gelf_getehdr(elf, &header) || header.e_ident[EI_DATA] != ELFDATA2LSB) return nullptr;
  self->machine_ = header.e_machine;
  self->relocatable_ = header.e_type == ET_DYN;
  self->is_64_bit_ = header.e_ident[EI_CLASS] == ELFCLASS64;
  self->entry_ = header.e_entry;

  GElf_Phdr segment;
  for (size_t index = 0; index < std::min<size_t>(header.e_phnum, max_segments) &&
                         gelf_getphdr(elf, static_cast<int>(index), &segment);
       ++index) {
    self->segments_.push_back({segment.p_type, (segment.p_flags & PF_X) != 0, segment.p_vaddr,
                               segment.p_offset, segment.p_filesz, segment.p_memsz});
  }
  if (size_t names = 0; elf_getshdrstrndx(elf, &names) == 0) self->fetch(elf_getscn(elf, names));
  self->read_build_id();
  return self;
}

void ElfFile::read_build_id() {
  for (const Segment& segment : segments_) {
    if (segment.type == PT_NOTE) {
      image_->fetch(segment.offset, std::min(segment.file_size, max_note_bytes));
    }
  }
  fetch_sections(".note.gnu.build-id");
  const void* id = nullptr;
  if (const ssize_t size = dwelf_elf_gnu_build_id(elf_, &id);
      size > 0 && size <= max_build_id_bytes) {
    build_id_ = to_hex({static_cast<const std::byte*>(id), static_cast<size_t>(size)});
  }
}

void ElfFile::fetch(Elf_Scn* section) const {
  GElf_Shdr header;
  if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
      fetched_.insert(section).second) {
    image_->fetch(header.sh_offset, header.sh_size);
  }
}

void ElfFile::fetch_sections(std::string_view name_prefix) const {
  find_section_if(elf_, [&](Elf_Scn* section, std::string_view name) {
    if (name.starts_with(name_prefix)) fetch(section);
    return false;
  });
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
  const Bytes bytes =
      image_->fetch(segment->offset + skip, std::min<uint64_t>(size, segment->file_size - skip));
  return {bytes.begin(), bytes.end()};
}

// The other forms of relocation, REL and RELR, keep their addend in the word itself.
uint64_t ElfFile::pointer_at(uint64_t address, size_t size) const {
  if (!relocations_) {
    relocations_.emplace();
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section));) {
      add_relocations(*this, section, *relocations_);
    }
    std::ranges::sort(*relocations_);
  }
  const auto found = std::ranges::lower_bound(*relocations_, std::pair(address, uint64_t{0}));
  if (found != relocations_->end() && found->first == address) return found->second;
  return load<uint64_t>(read(address, size));
}

std::optional<uint64_t> ElfFile::section_address(std::string_view name) const {
  GElf_Shdr header;
  if (!gelf_getshdr(find_section(elf_, name), &header)) return std::nullopt;
  return header.sh_addr;
}

bool ElfFile::has_section(std::string_view name) const { return find_section(elf_, name); }

Bytes ElfFile::section(std::string_view name) const {
  Elf_Scn* found = find_section(elf_, name);
  fetch(found);
  const Elf_Data* data = found ? elf_rawdata(found, nullptr) : nullptr;
  if (!data || !data->d_buf) return {};
  return {static_cast<const std::byte*>(data->d_buf), data->d_size};
}

}  // namespace pfx
