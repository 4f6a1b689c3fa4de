#include "described/system.hpp"

#include "pfx/decode/short_text.hpp"

namespace pfx::format {

void resource_limit(Walker& walker, const Subject& subject) {
  constexpr uint64_t kibibyte = 1024;
  ShortText name;
  if (subject.signed_number() == -1) {
    name.add(subject.width == 8 ? "RLIM64_INFINITY" : "RLIM_INFINITY");
  } else if (subject.number > kibibyte && subject.number % kibibyte == 0) {
    name.add_number(subject.number / kibibyte).add("*1024");
  }
  walker.sink().constant({subject.number, name.view(), Radix::decimal});
}

}  // namespace pfx::format
