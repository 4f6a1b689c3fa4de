#include "pfx/symbols/process_runtimes.hpp"

#include <utility>

namespace pfx {
namespace {

constexpr size_t max_runtimes_in_process = 8;

}  // namespace

void ProcessRuntimes::update(uint32_t pid, const AddressSpace& space, const Tools& tools) {
  drop_unmapped(space);
  for (const Region& region : space.regions()) add(pid, region, tools);
  forget_memory();
}

void ProcessRuntimes::add(uint32_t pid, const Region& region, const Tools& tools) {
  if (!region.module() || !region.file->is_in_reach()) return;
  MappedFile& file = *region.file;
  if (!file.was_examined) {
    for (const auto& language : tools.languages) language->examine(file);
    file.was_examined = file.is_in_reach();
  }
  const auto is_same = [&](const auto& loaded) { return loaded->file == region.file; };
  if (!file.start_runtime || loaded_.size() >= max_runtimes_in_process ||
      std::ranges::any_of(loaded_, is_same)) {
    return;
  }
  const std::optional<uint64_t> linked = region.linked_address(region.start);
  if (!linked) return;
  auto memory = std::make_unique<LiveMemory>(tools.access, pid);
  auto runtime = file.start_runtime({pid, file, region.start - *linked, *memory, tools.frames});
  runtimes_.push_back(runtime.get());
  loaded_.push_back(std::make_unique<Loaded>(
      Loaded{region.file, region.start, std::move(memory), std::move(runtime)}));
}

void ProcessRuntimes::drop_unmapped(const AddressSpace& space) {
  std::erase_if(loaded_, [&](const auto& loaded) {
    const Region* const region = space.find(loaded->address);
    if (region && region->file == loaded->file) return false;
    std::erase(runtimes_, loaded->runtime.get());
    return true;
  });
}

void ProcessRuntimes::forget_memory() {
  for (const auto& loaded : loaded_) loaded->memory->forget();
}

}  // namespace pfx
