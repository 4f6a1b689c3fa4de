#include "pfx/store/origins.hpp"

#include "pfx/base/files.hpp"

namespace pfx::store {
namespace {

std::string property_or_empty(const Properties& properties, const std::string& key) {
  const auto found = properties.find(key);
  return found == properties.end() ? "" : found->second;
}

}  // namespace

std::string recorded_boot_id(const Properties& properties) {
  return property_or_empty(properties, boot_key);
}

void store_origin(Properties& properties, size_t node, const NodeOrigin& origin) {
  properties[node_key(node) + ".boot"] = origin.boot_id;
  properties[node_key(node) + ".pid_namespace"] = std::to_string(origin.pid_namespace);
  properties[node_key(node) + ".shift_ns"] = std::to_string(origin.shift_ns);
}

NodeOrigin stored_origin(const Properties& properties, size_t node) {
  const auto text = [&](const char* part) {
    return property_or_empty(properties, node_key(node) + part);
  };
  return {text(".boot"), to_number<uint32_t>(text(".pid_namespace")).value_or(0),
          to_number<uint64_t>(text(".shift_ns")).value_or(0)};
}

}  // namespace pfx::store
