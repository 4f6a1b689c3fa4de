// V8's frames are named by its perf map, and linked by frame pointers. This is for the
// innermost, which may have none.
#include <elf.h>

#include <algorithm>

#include "pfx/runtimes/languages.hpp"
#include "pfx/runtimes/node/frameless.hpp"
#include "pfx/symbols/exports.hpp"

namespace pfx {
namespace {

class V8Runtime final : public Runtime {
 public:
  explicit V8Runtime(const RuntimeHost& host) : host_(host) {}

  Framing leave_frameless(const StackSample& sample, const RawFrame& frame,
                          Registers& registers) override {
    if (frame.site && frame.region->file.get() != &host_.file) return Framing::untold;
    const CodeReader read = [&](uint64_t address, std::span<std::byte> bytes) {
      const Region* const region = sample.space.find(address);
      const auto linked = region ? region->linked_address(address) : std::nullopt;
      if (!linked) return region && host_.memory.read(address, bytes);
      const std::vector<std::byte> code = region->module()->file().read(*linked, bytes.size());
      std::ranges::copy(code, bytes.begin());
      return code.size() == bytes.size();
    };
    const auto caller =
        caller_of_frameless(registers, sample.stack, sample.space, read, frame.site != nullptr);
    if (!caller) return Framing::framed;
    registers = *caller;
    return Framing::left;
  }

 private:
  const RuntimeHost host_;
};

class NodeLanguage final : public Language {
 public:
  void examine(MappedFile& file) override {
    const ElfFile& elf = file.module->file();
    if (elf.machine() != EM_X86_64 && elf.machine() != EM_AARCH64) return;
    if (file.start_runtime || !exported_address(elf, "_ZN2v87Isolate5EnterEv")) return;
    file.start_runtime = [](const RuntimeHost& host) { return std::make_unique<V8Runtime>(host); };
  }
};

}  // namespace

std::unique_ptr<Language> node_language(const LanguageTools& /*tools*/) {
  return std::make_unique<NodeLanguage>();
}

}  // namespace pfx
