// How a recording's properties say where its nodes were recorded.
#pragma once

#include <string>

#include "pfx/process/node_origin.hpp"
#include "pfx/store/format.hpp"

namespace pfx::store {

// Keys that begin with "node." may differ between the recordings of a merge.
inline constexpr const char* boot_key = "node.boot";

// Of a recording of one node; empty if it does not say.
std::string recorded_boot_id(const Properties& properties);

// These two are for the nodes of a merged recording.
void store_origin(Properties& properties, size_t node, const NodeOrigin& origin);
NodeOrigin stored_origin(const Properties& properties, size_t node);

}  // namespace pfx::store
