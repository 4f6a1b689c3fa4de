#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "pfx/symbols/elf_file.hpp"
#include "pfx/symbols/go_table.hpp"

namespace pfx {

bool is_mangled(std::string_view symbol);
// A name as its source spelt it, without a symbol version. Very long ones end in "...".
std::string demangle(std::string_view symbol);

struct Symbol {
  uint64_t address = 0;
  uint64_t size = 0;
  std::string_view name;  // mangled
  bool is_code = false;
  bool is_local = false;
};

// The functions and variables of a file and of its debug file, which must outlive it.
class SymbolTable {
 public:
  SymbolTable(const ElfFile& file, const ElfFile* debug_file, const GoTable& go);

  // The symbol that covers the address, never merely the nearest. Of aliases, the public one.
  const Symbol* find(uint64_t address) const;
  // These two look at every symbol.
  std::optional<uint64_t> address_of(std::string_view name) const;
  bool has_name_with_prefix(std::string_view prefix) const;

 private:
  std::vector<Symbol> symbols_;
};

// The symbol whose address the loader stores in each slot of the global offset table.
std::unordered_map<uint64_t, std::string_view> imported_symbols(const ElfFile& file);

}  // namespace pfx
