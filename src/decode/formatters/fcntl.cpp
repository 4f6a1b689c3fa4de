#include "described/fcntl.hpp"

namespace pfx::format {

void fcntl_remark(Walker& walker, const Subject& subject) {
  const ConstantStyle style = walker.sink().constant_style();
  walker.sink().set_constant_style(ConstantStyle::abbrev);
  walker.print(type::fcntl_meaning, subject.number);
  walker.sink().set_constant_style(style);
}

}  // namespace pfx::format
