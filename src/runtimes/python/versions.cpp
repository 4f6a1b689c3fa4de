#include "pfx/runtimes/python/versions.hpp"

#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "pfx/symbols/exports.hpp"
#include "pfx/symbols/runtime.hpp"

namespace pfx {
namespace {

// A symbol that this version was the first to export. They all have a version, but older ones keep
// it only as text, and BPF cannot count on reading it.
std::string_view marker_of(const PythonVersion& version) {
  constexpr std::array markers{"PyFrame_GetBack",          "PyIter_Send",       "Py_Version",
                               "PyErr_GetRaisedException", "PyList_GetItemRef", "PyLong_FromInt32"};
  return markers.at(version.layout.version - 0x0309);
}

std::array<std::string_view, 2> markers_of(const PythonVersion& version) {
  return {marker_of(version), version.is_free_threaded ? "_Py_DecRefShared" : marker_of(version)};
}

bool is_large_enough(const ElfFile& file) {
  return std::ranges::any_of(file.segments(), [](const Segment& segment) {
    return segment.executable && segment.file_size >= smallest_interpreter_bytes;
  });
}

// A program that is linked without the dynamic loader exports nothing, but may have symbols.
std::optional<uint64_t> address_in(Module& module, std::string_view symbol) {
  const std::optional<uint64_t> exported = exported_address(module.file(), symbol);
  if (exported || !module.file().has_section(".PyRuntime")) return exported;
  if (exported_address(module.file(), "_PyRuntime")) return std::nullopt;
  return module.symbols().address_of(symbol);
}

bool publishes_same(const PythonVersion& version, const ElfFile& file, uint64_t runtime) {
  return std::ranges::all_of(version.published, [&](const PythonVersion::Published& word) {
    return word.at == 0 || load<uint64_t>(file.read(runtime + word.at, 8)) == word.value;
  });
}

}  // namespace

std::span<const PythonVersion> python_versions() {
  static const std::vector<PythonVersion> versions = [] {
    std::vector<PythonVersion> table{
#include "layouts.inc"
    };
    for (PythonVersion& version : table) {
      std::ranges::transform(markers_of(version), version.layout.markers, gnu_hash_of);
    }
    return table;
  }();
  return versions;
}

std::optional<PythonBuild> find_python(Module& module) {
  const ElfFile& file = module.file();
  if (!is_large_enough(file)) return std::nullopt;
  const auto has = [&](std::string_view symbol) { return address_in(module, symbol).has_value(); };
  if (!has("PyEval_EvalCode")) return std::nullopt;
  PythonBuild build{.name = "this Python",
                    .runtime = address_in(module, "_PyRuntime").value_or(0),
                    .evaluator = address_in(module, "_PyEval_EvalFrameDefault").value_or(0)};
  const auto versions = python_versions();
  const auto found = std::ranges::find_if(versions, [&](const PythonVersion& version) {
    return std::ranges::all_of(markers_of(version), has);
  });
  if (found == versions.end() || build.runtime == 0 || !file.is_64_bit()) return build;
  if (const std::optional<uint64_t> address = address_in(module, "Py_Version")) {
    // Its bytes are the major, minor and micro version, and then 0xf0 for a final release.
    const auto number = load<uint32_t>(file.read(*address, sizeof(uint32_t)));
    const bool is_final = (number & 0xf0) == 0xf0;
    build.name = fmt::format("{}Python {}.{}", is_final ? "" : "a preview of ", number >> 24,
                             number >> 16 & 0xff);
    if (number >> 16 != found->layout.version || !is_final) return build;
  }
  if (publishes_same(*found, file, build.runtime)) build.version = found - versions.begin();
  return build;
}

}  // namespace pfx
