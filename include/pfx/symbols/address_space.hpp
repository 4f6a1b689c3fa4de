#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "pfx/symbols/mapped_files.hpp"

namespace pfx {

// A range of executable memory.
struct Region {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t offset = 0;
  std::shared_ptr<MappedFile> file;  // null for generated code

  Module* module() const { return file ? file->module.get() : nullptr; }
  // The address as the module was linked. Empty without a module, or if no code of it is here.
  std::optional<uint64_t> linked_address(uint64_t address) const;
};

// Where a process has code. A module's data is found from there, by its program headers.
class AddressSpace {
 public:
  void map(Region region);
  // Maps all the code of the module that `region` is one part of.
  void map_other_segments(const Region& region);
  void unmap(uint64_t start, uint64_t end);

  bool empty() const { return regions_.empty(); }
  const std::vector<Region>& regions() const { return regions_; }
  const Region* find(uint64_t address) const;
  // The variable or function at any address in a module; empty if it has no name.
  std::string_view name_of(uint64_t address) const;

 private:
  std::vector<Region> regions_;  // in order, without overlaps
};

}  // namespace pfx
