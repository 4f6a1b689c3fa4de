// How much a failure says by itself, before it is known what the program made of it.
#pragma once

#include "pfx/failures/attempt.hpp"

namespace pfx {

enum class Weight : uint8_t {
  incidental,  // a file that libraries look for and do without, such as a translation
  probe,       // usually a question, to which the error is an answer
  missing,     // a file that the program tried to open
  serious,
};

// Whether this is how the call works in a healthy program. It needs no more than the call, since
// most failures end here.
bool is_expected(const Call& call);

Weight weight_of(const Attempt& attempt, const Call& call);

}  // namespace pfx
