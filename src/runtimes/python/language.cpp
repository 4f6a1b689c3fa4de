#include "pfx/runtimes/languages.hpp"
#include "pfx/runtimes/python/runtime.hpp"
#include "pfx/symbols/exports.hpp"

namespace pfx {
namespace {

class Python final : public Language {
 public:
  explicit Python(const LanguageTools& tools)
      : tools_{tools,
               *reinterpret_cast<pfx_python_tables*>(tools.shared_map("python_tables").data())} {
    std::ranges::transform(python_versions(), tools_.tables.layouts, &PythonVersion::layout);
    tools_.tables.runtime_symbol = gnu_hash_of("_PyRuntime");
  }

  void examine(MappedFile& file) override {
    // The standard library's modules in C.
    if (file.path.find("/lib-dynload/") != std::string::npos) file.is_interpreter = true;
    const std::optional<PythonBuild> build = find_python(*file.module);
    if (!build || !file.is_in_reach()) return;
    if (!build->version)
      return hint_.give(build->name, "those of 64-bit CPython 3.9 to 3.14 are read");
    file.is_interpreter = true;
    file.start_runtime = [this, build](const RuntimeHost& host) {
      return std::make_unique<PythonRuntime>(host, *build, tools_);
    };
  }

  void on_record(const pfx_header& /*header*/, Bytes record) override { tools_.codes.add(record); }

 private:
  PythonTools tools_;
  UnreadRuntimeHint hint_;
};

}  // namespace

std::unique_ptr<Language> python_language(const LanguageTools& tools) {
  return std::make_unique<Python>(tools);
}

}  // namespace pfx
