#include "pfx/symbols/exports.hpp"

#include <elf.h>

#include "pfx/records/gnu_hash.h"

namespace pfx {
namespace {

template <typename T>
T read_at(const ElfFile& file, uint64_t address) {
  return load<T>(file.read(address, sizeof(T)));
}

uint64_t dynamic_entry(Bytes entries, int64_t tag) {
  for (; !entries.empty(); entries = bytes_after(entries, sizeof(Elf64_Dyn))) {
    if (const auto entry = load<Elf64_Dyn>(entries); entry.d_tag == tag) return entry.d_un.d_ptr;
  }
  return 0;
}

}  // namespace

uint32_t gnu_hash_of(std::string_view symbol) {
  uint32_t hash = 5381;
  for (const char character : symbol) hash = hash * 33 + static_cast<uint8_t>(character);
  return hash;
}

std::optional<uint64_t> exported_address(const ElfFile& file, std::string_view symbol) {
  constexpr uint64_t max_dynamic_bytes = 4096;
  const Segment* const dynamic = file.segment_of_type(PT_DYNAMIC);
  if (!dynamic || !file.is_64_bit()) return std::nullopt;
  const auto entries = file.read(dynamic->address, std::min(dynamic->file_size, max_dynamic_bytes));
  const uint64_t start = dynamic_entry(entries, DT_GNU_HASH);
  const auto table = read_at<pfx_gnu_hash>(file, start);
  if (start == 0 || table.buckets == 0) return std::nullopt;

  const uint32_t wanted = gnu_hash_of(symbol);
  const auto first =
      read_at<uint32_t>(file, start + pfx_bucket_offset(&table, wanted % table.buckets));
  for (uint32_t index = first; first != 0 && index - first < PFX_LONGEST_HASH_CHAIN; ++index) {
    const auto hash = read_at<uint32_t>(file, start + pfx_hash_offset(&table, index));
    if ((hash ^ wanted) <= 1) {
      const auto entry =
          read_at<Elf64_Sym>(file, dynamic_entry(entries, DT_SYMTAB) + index * sizeof(Elf64_Sym));
      const auto name =
          file.read(dynamic_entry(entries, DT_STRTAB) + entry.st_name, symbol.size() + 1);
      if (until_nul(name) == symbol && entry.st_shndx != SHN_UNDEF) return entry.st_value;
    }
    if (hash & 1) break;
  }
  return std::nullopt;
}

}  // namespace pfx
