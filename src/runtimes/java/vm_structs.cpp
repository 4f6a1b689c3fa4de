#include "pfx/runtimes/java/vm_structs.hpp"

#include <fmt/core.h>

#include "pfx/symbols/exports.hpp"

namespace pfx {
namespace {

constexpr size_t max_table_rows = 8192;
constexpr size_t max_table_name_bytes = 128;

// One of the tables: an array that ends with a row whose name is null.
class VmTable {
 public:
  // `kind` is the middle of its symbols' names, such as "Struct".
  VmTable(const RuntimeHost& host, std::string_view kind)
      : host_(host),
        kind_(kind),
        first_(variable(fmt::format("gHotSpotVM{}s", kind))),
        stride_(column("ArrayStride")) {}

  uint64_t column(std::string_view name) const {
    return variable(fmt::format("gHotSpotVM{}Entry{}", kind_, name));
  }

  // The strings lie in pages that the process may never have touched, so they come from the file.
  std::string text(uint64_t cell) const {
    const uint64_t linked = host_.memory.pointer(cell) - host_.load_bias;
    return std::string(until_nul(file().read(linked, max_table_name_bytes)));
  }

  // Calls visit(row, name) for each. Returns whether it reached the end.
  template <typename Visit>
  bool for_each_row(std::string_view name_column, Visit&& visit) const {
    const uint64_t name_at = column(name_column);
    for (size_t index = 0; first_ != 0 && stride_ != 0 && index < max_table_rows; ++index) {
      const uint64_t row = first_ + index * stride_;
      const std::optional<uint64_t> name = host_.memory.value<uint64_t>(row + name_at);
      if (name.value_or(0) == 0) return name && index != 0;
      visit(row, text(row + name_at));
    }
    return false;
  }

 private:
  const ElfFile& file() const { return host_.file.module->file(); }
  // A page that nothing has written to is as in the file.
  uint64_t variable(const std::string& symbol) const {
    const std::optional<uint64_t> linked = exported_address(file(), symbol);
    if (!linked) return 0;
    return host_.memory.value<uint64_t>(*linked + host_.load_bias)
        .value_or(load<uint64_t>(file().read(*linked, sizeof(uint64_t))));
  }

  const RuntimeHost& host_;
  std::string_view kind_;
  uint64_t first_;
  uint64_t stride_;
};

}  // namespace

std::optional<VmStructs> VmStructs::read(const RuntimeHost& host) {
  if (!host.file.module) return std::nullopt;
  ProcessMemory& memory = host.memory;
  VmStructs found;

  const VmTable structs(host, "Struct");
  const uint64_t field_name = structs.column("FieldNameOffset");
  const uint64_t field_type = structs.column("TypeStringOffset");
  const uint64_t is_static = structs.column("IsStaticOffset");
  const uint64_t address = structs.column("AddressOffset"), offset = structs.column("OffsetOffset");
  bool is_whole = structs.for_each_row("TypeNameOffset", [&](uint64_t row, std::string name) {
    name += "::" + structs.text(row + field_name);
    const bool has_address = memory.value<int32_t>(row + is_static).value_or(0) != 0;
    found.fields_[name] = memory.pointer(row + (has_address ? address : offset));
    found.field_types_[name] = structs.text(row + field_type);
  });

  const VmTable types(host, "Type");
  const uint64_t size = types.column("SizeOffset");
  is_whole &= types.for_each_row("TypeNameOffset", [&](uint64_t row, const std::string& name) {
    found.sizes_[name] = memory.pointer(row + size);
  });

  for (const bool is_long : {false, true}) {
    const VmTable constants(host, is_long ? "LongConstant" : "IntConstant");
    const uint64_t value = constants.column("ValueOffset");
    is_whole &= constants.for_each_row("NameOffset", [&](uint64_t row, const std::string& name) {
      found.constants_[name] =
          is_long ? memory.pointer(row + value)
                  : static_cast<uint64_t>(memory.value<int32_t>(row + value).value_or(0));
    });
  }
  return is_whole && host.file.is_in_reach() ? std::optional(std::move(found)) : std::nullopt;
}

std::optional<uint64_t> VmStructs::field_size(std::string_view name) const {
  const auto type = field_types_.find(name);
  return type != field_types_.end() ? size_of(type->second) : std::nullopt;
}

}  // namespace pfx
