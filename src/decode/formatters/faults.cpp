#include "described/faults.hpp"

#include "pfx/decode/fault.hpp"

namespace pfx::format {

void mapped_file(Walker& walker, const Subject& /*subject*/) {
  PathBuffer buffer;
  const std::string_view path = faulted_file(walker.call(), buffer);
  if (path.empty()) return walker.print_words("???");
  walker.sink().string(std::as_bytes(std::span(path)), false, StringStyle{});
}

}  // namespace pfx::format
