// Reading DWARF entries. Every walk is bounded, since a malformed file may hold cycles.
#pragma once

#include <elfutils/libdw.h>

#include <cstdint>
#include <optional>
#include <string>

#include "pfx/symbols/debug_info.hpp"

namespace pfx {

// Calls visit(child) for each child, until it returns false.
template <typename Visit>
void for_each_child(Dwarf_Die parent, Visit&& visit) {
  Dwarf_Die child;
  if (dwarf_child(&parent, &child) != 0) return;
  while (visit(child) && dwarf_siblingof(&child, &child) == 0) {
  }
}

// These follow an entry to its declaration or abstract origin.
std::optional<uint64_t> number_attribute(Dwarf_Die die, unsigned name);
std::string_view text_attribute(Dwarf_Die die, unsigned name);
std::optional<Dwarf_Die> type_of(Dwarf_Die die);

// 0 if unknown.
uint64_t size_of_type(Dwarf_Die type);

// Extends `name`, a variable of this type, to the member or element at `offset`. It stops short of
// a library's private members, so a mutex is "queue.lock" and not "queue.lock.__data.__lock".
Variable member_at(std::string name, Dwarf_Die type, uint64_t offset);

}  // namespace pfx
