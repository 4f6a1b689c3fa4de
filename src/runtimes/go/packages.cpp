#include "pfx/runtimes/go/packages.hpp"

#include "pfx/base/words.hpp"
#include "pfx/records/code.h"
#include "pfx/symbols/go_build_info.hpp"

namespace pfx {
namespace {

constexpr size_t max_module_list_bytes = 1 << 20;

// "gopkg.in/yaml.v3" for "gopkg.in/yaml%2ev3.(*parser).peek".
std::string go_package_of(std::string_view function) {
  constexpr std::string_view escaped_dot = "%2e";
  function = function.substr(0, function.find_first_of("[("));
  std::string package(function.substr(0, function.find('.', function.rfind('/') + 1)));
  for (size_t at = 0; (at = package.find(escaped_dot)) != std::string::npos;) {
    package.erase(at + 1, escaped_dot.size() - 1).at(at) = '.';
  }
  return package;
}

}  // namespace

GoPackages::GoPackages(Module& module) {
  const GoTable& table = module.go_table();
  if (const auto main = table.function_named("runtime.main")) {
    for (const GoTable::Level& level : table.levels(main->address)) {
      standard_folder_ = level.file.substr(0, level.file.rfind("runtime/"));
    }
  }
  const std::string_view list = GoBuildInfo(module.file()).modules.substr(0, max_module_list_bytes);
  for (const std::string_view line : split(list, "\n")) {
    const std::vector<std::string_view> fields = split(line, "\t");
    if (fields.size() < 3 || (fields[0] != "mod" && fields[0] != "dep")) continue;
    // A dependency without a version is of the same workspace.
    const bool is_own = fields[0] == "mod" || fields[2] == "(devel)";
    flags_by_module_[fields[1]] = is_own ? 0 : PFX_FRAME_PACKAGE;
  }
}

uint16_t GoPackages::flags_of(const GoTable::Level& level) const {
  if (!standard_folder_.empty() && level.file.starts_with(standard_folder_)) {
    return PFX_FRAME_RUNTIME;
  }
  const std::string package = go_package_of(level.function);
  if (package == "main") return 0;
  std::string_view path = package;
  for (;; path = path.substr(0, path.rfind('/'))) {
    if (const auto found = flags_by_module_.find(path); found != flags_by_module_.end()) {
      return found->second;
    }
    if (path.find('/') == std::string_view::npos) break;
  }
  // Under -trimpath, all that marks the standard library is that its paths begin with no domain.
  const bool is_standard = !level.file.starts_with('/') && path.find('.') == std::string_view::npos;
  return is_standard ? PFX_FRAME_RUNTIME : 0;
}

}  // namespace pfx
