// Go's threads need no help to be unwound. This lists the goroutines, for --blocked.
#include <elf.h>
#include <fmt/core.h>

#include "pfx/runtimes/go/goroutines.hpp"
#include "pfx/runtimes/languages.hpp"
#include "pfx/symbols/go_build_info.hpp"

namespace pfx {
namespace {

class GoRuntime final : public Runtime {
 public:
  GoRuntime(const RuntimeHost& host, UnreadRuntimeHint& hint) : host_(host), hint_(hint) {}

  uint64_t list_fibers(const std::function<void(const Fiber&)>& visit) override {
    if (!host_.file.module) return 0;
    Module& module = *host_.file.module;
    const ElfFile& file = module.file();
    const GoBuildInfo build(file);
    // A plugin uses the runtime of the program that loads it.
    if (build.modules.find("\t-buildmode=plugin\n") != std::string_view::npos) return 0;
    const bool is_known_cpu = file.machine() == EM_X86_64 || file.machine() == EM_AARCH64;
    if (!build.is_known_release() || !is_known_cpu || !file.is_64_bit()) {
      return give_hint(build, fmt::format("goroutines are listed for Go 1.{} to 1.{}, on x86-64 "
                                          "and arm64",
                                          build.oldest_release, build.newest_release));
    }
    const std::optional<GoLayout> layout = GoLayout::of(module);
    if (!layout) return give_hint(build, "its file does not tell where its goroutines are");
    const std::optional<uint64_t> unlisted = list_goroutines(host_, *layout, visit);
    return unlisted ? *unlisted : give_hint(build, "its list of goroutines could not be read");
  }

 private:
  uint64_t give_hint(const GoBuildInfo& build, std::string_view remedy) {
    constexpr size_t max_version_bytes = 64;
    const std::string_view version = build.version.substr(0, max_version_bytes);
    hint_.give(version.empty() ? host_.file.path : fmt::format("{} ({})", host_.file.path, version),
               remedy);
    return 0;
  }

  const RuntimeHost host_;
  UnreadRuntimeHint& hint_;
};

class GoLanguage final : public Language {
 public:
  void examine(MappedFile& file) override {
    if (!file.module->file().has_section(GoBuildInfo::section)) return;
    file.start_runtime = [this](const RuntimeHost& host) {
      return std::make_unique<GoRuntime>(host, hint_);
    };
  }

 private:
  UnreadRuntimeHint hint_;
};

}  // namespace

std::unique_ptr<Language> go_language(const LanguageTools& /*tools*/) {
  return std::make_unique<GoLanguage>();
}

}  // namespace pfx
