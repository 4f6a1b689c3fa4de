#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "pfx/base/bytes.hpp"
#include "pfx/symbols/file_image.hpp"

struct Elf;
struct Elf_Scn;

namespace pfx {

std::string to_hex(Bytes bytes);

struct Segment {
  uint32_t type = 0;
  bool executable = false;
  uint64_t address = 0;
  uint64_t offset = 0;
  uint64_t file_size = 0;
  uint64_t memory_size = 0;
};

// An ELF file, which may be malformed. Addresses are those it was linked at.
//
// libelf sees only the parts that have been fetched: at first, the headers and the notes.
class ElfFile {
 public:
  // Both are null for anything but a little-endian ELF file.
  static std::unique_ptr<ElfFile> open(std::unique_ptr<ForeignFile> file);
  static std::unique_ptr<ElfFile> from_bytes(Bytes image);
  ElfFile(const ElfFile&) = delete;
  ElfFile& operator=(const ElfFile&) = delete;
  ~ElfFile();

  Elf* handle() const { return elf_; }
  FileImage& image() const { return *image_; }
  uint16_t machine() const { return machine_; }
  bool is_64_bit() const { return is_64_bit_; }
  uint64_t entry() const { return entry_; }
  bool is_relocatable() const { return relocatable_; }
  // In hex; empty if it has none.
  const std::string& build_id() const { return build_id_; }

  const std::vector<Segment>& segments() const { return segments_; }
  const Segment* segment_of_type(uint32_t type) const;
  const Segment* loaded_segment_at(uint64_t address) const;
  // What is added to the file's addresses when code from `offset` is mapped at [start, end).
  std::optional<uint64_t> load_bias(uint64_t start, uint64_t end, uint64_t offset) const;
  // Up to `size` bytes, found through the program headers.
  std::vector<std::byte> read(uint64_t address, size_t size) const;
  // The pointer that the program finds there if it is loaded where it was linked. A linker may
  // leave 0 in the file, and the value in a relocation.
  uint64_t pointer_at(uint64_t address, size_t size) const;

  std::optional<uint64_t> section_address(std::string_view name) const;
  bool has_section(std::string_view name) const;
  // Fetches it, too. Once libdw has unpacked a compressed section, this gives the unpacked bytes.
  Bytes section(std::string_view name) const;
  // Call one of these before a library is to read the section.
  void fetch(Elf_Scn* section) const;
  void fetch_sections(std::string_view name_prefix) const;

 private:
  explicit ElfFile(std::unique_ptr<FileImage> image) : image_(std::move(image)) {}
  static std::unique_ptr<ElfFile> from_image(std::unique_ptr<FileImage> image);
  void read_build_id();

  std::unique_ptr<FileImage> image_;
  Elf* elf_ = nullptr;
  mutable std::unordered_set<const Elf_Scn*> fetched_;
  // Addresses and their values, sorted; read on first use.
  mutable std::optional<std::vector<std::pair<uint64_t, uint64_t>>> relocations_;
  uint16_t machine_ = 0;
  bool relocatable_ = false;
  bool is_64_bit_ = false;
  uint64_t entry_ = 0;
  std::string build_id_;
  std::vector<Segment> segments_;
};

}  // namespace pfx
