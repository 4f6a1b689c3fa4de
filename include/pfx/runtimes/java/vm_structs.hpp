#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "pfx/symbols/runtime.hpp"

namespace pfx {

// The layouts that HotSpot publishes for debuggers, in gHotSpotVMStructs and its sibling tables.
class VmStructs {
 public:
  // Nothing if the tables cannot be read, as before the library has been initialised.
  static std::optional<VmStructs> read(const RuntimeHost& host);

  // Names are like "Method::_constMethod". A static field gives its address, and another its
  // offset. An inherited field goes by the class that declares it.
  std::optional<uint64_t> field(std::string_view name) const { return find(fields_, name); }
  std::optional<uint64_t> size_of(std::string_view type) const { return find(sizes_, type); }
  std::optional<uint64_t> constant(std::string_view name) const { return find(constants_, name); }
  // The width of a field, where its type's size is published.
  std::optional<uint64_t> field_size(std::string_view name) const;

 private:
  template <typename Value>
  using Table = std::map<std::string, Value, std::less<>>;

  static std::optional<uint64_t> find(const Table<uint64_t>& table, std::string_view name) {
    const auto found = table.find(name);
    return found != table.end() ? std::optional(found->second) : std::nullopt;
  }

  Table<uint64_t> fields_;
  Table<std::string> field_types_;
  Table<uint64_t> sizes_;
  Table<uint64_t> constants_;
};

}  // namespace pfx
