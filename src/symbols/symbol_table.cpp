#include "pfx/symbols/symbol_table.hpp"

#include <gelf.h>

#include <tuple>

#define HAVE_DECL_BASENAME 1  // or libiberty declares it again, differently
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
#include <demangle.h>  // where Fedora puts it
#endif

namespace pfx {
namespace {

constexpr size_t max_name_length = 4096;
// How many smaller symbols may lie between an address and the start of the one that covers it.
constexpr int max_nested_symbols = 8;

struct NameTooLong {};

struct Candidate {
  Symbol symbol;
  bool is_label;  // has no size of its own
};

template <typename Visit>
void for_each_section(Elf* elf, Visit&& visit) {
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section));) {
    if (GElf_Shdr header; gelf_getshdr(section, &header)) visit(section, header);
  }
}

std::string_view name_of(Elf* elf, const GElf_Shdr& table, const GElf_Sym& symbol) {
  const char* text = elf_strptr(elf, table.sh_link, symbol.st_name);
  const std::string_view name(text ? text : "", text ? strnlen(text, max_name_length) : 0);
  return name.substr(0, name.find('@'));
}

std::optional<Candidate> candidate_from(const ElfFile& file, const GElf_Shdr& table,
                                        const GElf_Sym& entry) {
  const int type = GELF_ST_TYPE(entry.st_info);
  const bool is_function = type == STT_FUNC || type == STT_GNU_IFUNC;
  GElf_Shdr home;
  if ((!is_function && type != STT_OBJECT && type != STT_NOTYPE) || entry.st_shndx == SHN_UNDEF ||
      !gelf_getshdr(elf_getscn(file.handle(), entry.st_shndx), &home) ||
      !(home.sh_flags & SHF_ALLOC)) {
    return std::nullopt;
  }
  Symbol symbol{.address = entry.st_value,
                .size = entry.st_size,
                .name = name_of(file.handle(), table, entry),
                .is_code = (home.sh_flags & SHF_EXECINSTR) != 0,
                .is_local = GELF_ST_BIND(entry.st_info) == STB_LOCAL};
  // Arm marks runs of code and data with symbols such as "$t".
  if (symbol.name.empty() || symbol.name.starts_with('$')) return std::nullopt;
  if (is_function && file.machine() == EM_ARM) symbol.address &= ~uint64_t{1};
  if (symbol.size != 0) return Candidate{symbol, false};
  // A label in assembly code reaches to the next symbol, if the table has them all.
  if (!symbol.is_code || table.sh_type != SHT_SYMTAB ||
      symbol.address - home.sh_addr >= home.sh_size) {
    return std::nullopt;
  }
  symbol.size = home.sh_addr + home.sh_size - symbol.address;
  return Candidate{symbol, true};
}

void collect(const ElfFile& file, std::vector<Candidate>& candidates) {
  for_each_section(file.handle(), [&](Elf_Scn* section, const GElf_Shdr& table) {
    if (table.sh_type != SHT_SYMTAB && table.sh_type != SHT_DYNSYM) return;
    file.fetch(section);
    file.fetch(elf_getscn(file.handle(), table.sh_link));
    Elf_Data* data = elf_getdata(section, nullptr);
    GElf_Sym entry;
    for (int index = 0; gelf_getsym(data, index, &entry); ++index) {
      if (const auto found = candidate_from(file, table, entry)) candidates.push_back(*found);
    }
  });
}

// Sorts "write" before "__write", "__GI___libc_write" and any label at the same address.
auto rank(const Candidate& candidate) {
  const Symbol& symbol = candidate.symbol;
  return std::tuple(candidate.is_label, symbol.is_local, symbol.name.find_first_not_of('_'),
                    symbol.name.size(), symbol.name);
}

}  // namespace

bool is_mangled(std::string_view symbol) {
  return symbol.starts_with("_Z") || symbol.starts_with("_R");
}

std::string demangle(std::string_view symbol) {
  std::string mangled(symbol.substr(0, max_name_length));
  if (!is_mangled(mangled)) return mangled;
  // A short name can expand exponentially, and only this interface can be stopped half way.
  const auto append = [](const char* piece, size_t length, void* opaque) {
    auto& text = *static_cast<std::string*>(opaque);
    text.append(piece, length);
    if (text.size() > max_name_length) throw NameTooLong{};
  };
  std::string name;
  try {
    // Rust's older names are valid C++ ones too.
    if (rust_demangle_callback(mangled.c_str(), 0, append, &name)) return name;
    name.clear();
    if (!cplus_demangle_v3_callback(mangled.c_str(), DMGL_PARAMS | DMGL_ANSI, append, &name)) {
      return mangled;
    }
  } catch (const NameTooLong&) {
    name.replace(max_name_length, std::string::npos, "...");
  }
  return name;
}

SymbolTable::SymbolTable(const ElfFile& file, const ElfFile* debug_file, const GoTable& go) {
  std::vector<Candidate> candidates;
  collect(file, candidates);
  if (debug_file) collect(*debug_file, candidates);
  const bool is_stripped = !(debug_file ? *debug_file : file).has_section(".symtab");
  for (size_t index = 0; is_stripped && index < go.size(); ++index) {
    const auto [address, size, name] = go.function(index);
    if (size != 0 && !name.empty()) candidates.push_back({{address, size, name, true}, false});
  }
  std::ranges::sort(candidates, [](const Candidate& left, const Candidate& right) {
    if (left.symbol.address != right.symbol.address) {
      return left.symbol.address < right.symbol.address;
    }
    return rank(left) < rank(right);
  });
  bool last_is_label = false;
  for (const auto& [symbol, is_label] : candidates) {
    if (!symbols_.empty()) {
      Symbol& last = symbols_.back();
      const uint64_t distance = symbol.address - last.address;
      if (distance == 0 || (is_label && !last_is_label && distance < last.size)) continue;
      if (last_is_label) last.size = std::min(last.size, distance);
    }
    symbols_.push_back(symbol);
    last_is_label = is_label;
  }
}

std::optional<uint64_t> SymbolTable::address_of(std::string_view name) const {
  const auto found = std::ranges::find(symbols_, name, &Symbol::name);
  return found != symbols_.end() ? std::optional(found->address) : std::nullopt;
}

bool SymbolTable::has_name_with_prefix(std::string_view prefix) const {
  return std::ranges::any_of(symbols_,
                             [&](const Symbol& symbol) { return symbol.name.starts_with(prefix); });
}

const Symbol* SymbolTable::find(uint64_t address) const {
  auto at = std::ranges::upper_bound(symbols_, address, {}, &Symbol::address);
  for (int tries = 0; tries < max_nested_symbols && at != symbols_.begin(); ++tries) {
    --at;
    if (address - at->address < at->size) return &*at;
  }
  return nullptr;
}

std::unordered_map<uint64_t, std::string_view> imported_symbols(const ElfFile& file) {
  std::unordered_map<uint64_t, std::string_view> imports;
  Elf* elf = file.handle();
  for_each_section(elf, [&](Elf_Scn* section, const GElf_Shdr& header) {
    if (header.sh_type != SHT_RELA && header.sh_type != SHT_REL) return;
    Elf_Scn* symbols = elf_getscn(elf, header.sh_link);
    GElf_Shdr table;
    if (!gelf_getshdr(symbols, &table) || table.sh_type != SHT_DYNSYM) return;
    for (Elf_Scn* part : {section, symbols, elf_getscn(elf, table.sh_link)}) file.fetch(part);
    const auto add = [&](const auto& relocation) {
      GElf_Sym symbol;
      if (gelf_getsym(elf_getdata(symbols, nullptr),
                      static_cast<int>(GELF_R_SYM(relocation.r_info)), &symbol) &&
          symbol.st_name != 0) {
        imports.emplace(relocation.r_offset, name_of(elf, table, symbol));
      }
    };
    Elf_Data* data = elf_getdata(section, nullptr);
    GElf_Rela with_addend;
    GElf_Rel plain;
    for (int index = 0; gelf_getrela(data, index, &with_addend); ++index) add(with_addend);
    for (int index = 0; gelf_getrel(data, index, &plain); ++index) add(plain);
  });
  return imports;
}

}  // namespace pfx
