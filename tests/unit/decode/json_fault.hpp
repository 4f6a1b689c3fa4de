#pragma once

#include <string>

#include "pfx/decode/decoder.hpp"

namespace pfx::testing {

// What is wrong with the call's JSON; empty if nothing is. It must parse, be printable, have a
// number or null as its result, and repeat no key, since jq would keep only the last.
std::string json_fault(const Decoder& decoder, const Call& call);

}  // namespace pfx::testing
