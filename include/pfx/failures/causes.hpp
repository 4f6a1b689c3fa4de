#pragma once

#include <string>

#include "pfx/decode/meaning.hpp"

namespace pfx {

// Why a call failed, in a sentence of raw bytes, from the facts that the kernel added to it. Empty
// unless those account for its error.
std::string cause_of(const CallMeaning& meaning);

}  // namespace pfx
