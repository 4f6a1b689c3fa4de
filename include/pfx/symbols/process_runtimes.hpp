#pragma once

#include <memory>
#include <vector>

#include "pfx/symbols/runtime.hpp"

namespace pfx {

using Languages = std::vector<std::unique_ptr<Language>>;

// The runtimes that one process has loaded.
class ProcessRuntimes {
 public:
  struct Tools {
    const Languages& languages;
    FileAccess& access;
    FrameWriter& frames;
  };

  // Starts those that are new in `space`, and ends those that have left it. What has been kept of
  // their memory is forgotten.
  void update(uint32_t pid, const AddressSpace& space, const Tools& tools);
  // The same for one region that has just been mapped.
  void add(uint32_t pid, const Region& region, const Tools& tools);
  void drop_unmapped(const AddressSpace& space);
  void forget_memory();

  std::span<Runtime* const> all() const { return runtimes_; }

 private:
  struct Loaded {
    std::shared_ptr<MappedFile> file;
    uint64_t address = 0;  // of some of its code
    std::unique_ptr<ProcessMemory> memory;
    std::unique_ptr<Runtime> runtime;
  };

  std::vector<std::unique_ptr<Loaded>> loaded_;
  std::vector<Runtime*> runtimes_;
};

}  // namespace pfx
